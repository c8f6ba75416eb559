"""Building blocks shared by the networks."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class ConvBlock(nn.Module):
    """Convolution, batch normalization and ReLU. The kernel is stored as a matrix, because Muon optimizes matrices."""

    def __init__(
        self, in_channels: int, out_channels: int, kernel_size: int = 3, stride: int = 1, dilation: int = 1
    ) -> None:
        super().__init__()
        self.kernel_size = kernel_size
        self.stride = stride
        self.dilation = dilation
        kernel = torch.empty(out_channels, kernel_size * kernel_size * in_channels)
        self.kernel = nn.Parameter(nn.init.kaiming_normal_(kernel))
        self.norm = nn.BatchNorm2d(out_channels)

    def forward(self, features: Tensor) -> Tensor:
        kernel = self.kernel.view(len(self.kernel), self.kernel_size, self.kernel_size, -1).permute(0, 3, 1, 2)
        padding = self.dilation * (self.kernel_size // 2)
        return self.norm(functional.conv2d(features, kernel, None, self.stride, padding, self.dilation)).relu_()
