"""Finds pictures in folders, and turns files, Pillow images and arrays into uint8 pixels."""
