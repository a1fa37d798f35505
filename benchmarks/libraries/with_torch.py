"""PyTorch, with the fused optimizer and no DataLoader."""

import torch
from torch import nn

from benchmarks.libraries import Call
from benchmarks.workloads import LEARNING_RATE, Inputs, Labels, Workload

ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh, "gelu": nn.GELU}


def network(workload: Workload) -> nn.Sequential:
    *hidden, last = workload.weight_shapes
    net = nn.Sequential()
    for inputs, units in hidden:
        net.append(nn.Linear(inputs, units))
        if workload.batch_norm:
            net.append(nn.BatchNorm1d(units))
        net.append(ACTIVATIONS[workload.activation]())
        if workload.dropout:
            net.append(nn.Dropout(workload.dropout))
    return net.append(nn.Linear(*last))


def trainer(workload: Workload, x: Inputs, y: Labels, compiled: bool = False) -> Call:
    torch.set_flush_denormal(True)  # Adam's moments decay into denormals, which are slow
    net = network(workload)
    inputs, labels = torch.from_numpy(x), torch.from_numpy(y)
    optimizer = torch.optim.Adam(net.parameters(), LEARNING_RATE, fused=True)

    def eager_loss(batch: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        return nn.functional.cross_entropy(net(batch), targets)

    loss = torch.compile(eager_loss) if compiled else eager_loss

    def epoch() -> None:
        for rows in torch.randperm(len(inputs)).split(workload.batch):
            optimizer.zero_grad()
            loss(inputs.index_select(0, rows), labels[rows]).backward()
            optimizer.step()

    return epoch
