"""Network: layers and a loss, with their weights, training loop and file."""

from ranvier.network.file import ModelFileError
from ranvier.network.history import Epoch, History, Score
from ranvier.network.journal import resumable
from ranvier.network.network import Network
from ranvier.network.streaming import Stream
from ranvier.network.training import DivergenceError

__all__ = ["DivergenceError", "Epoch", "History", "ModelFileError", "Network", "Score", "Stream", "resumable"]
