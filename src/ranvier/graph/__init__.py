"""A DAG of tensor operations. Layers expand into it, gradients extend it, and back ends run it."""

from ranvier.graph.build import apply, apply_many, mean_over_features, mean_over_rows, product, reduce, total
from ranvier.graph.gradients import gradients
from ranvier.graph.nodes import (
    ROWS,
    Form,
    Graph,
    Input,
    Map,
    Node,
    Position,
    Product,
    Random,
    Reduce,
    Setting,
    Shape,
    Variable,
    in_order,
)

__all__ = [
    "ROWS",
    "Form",
    "Graph",
    "Input",
    "Map",
    "Node",
    "Position",
    "Product",
    "Random",
    "Reduce",
    "Setting",
    "Shape",
    "Variable",
    "apply",
    "apply_many",
    "gradients",
    "in_order",
    "mean_over_features",
    "mean_over_rows",
    "product",
    "reduce",
    "total",
]
