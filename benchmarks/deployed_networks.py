"""Image models of the kinds that people deploy, as frozen PyTorch modules."""

from collections.abc import Callable
from functools import partial

import timm

import torch
from torch import nn


def unit(depth: int, width: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(depth, width, 3, padding=1, bias=False), nn.BatchNorm2d(width), nn.ReLU())


class WideBlock(nn.Module):  # type: ignore[misc]
    """Zagoruyko and Komodakis's: the activation comes before each convolution."""

    def __init__(self, depth: int, width: int, stride: int) -> None:
        super().__init__()
        self.front = nn.Sequential(nn.BatchNorm2d(depth), nn.ReLU())
        self.body = nn.Sequential(
            nn.Conv2d(depth, width, 3, stride, 1, bias=False),
            nn.BatchNorm2d(width),
            nn.ReLU(),
            nn.Conv2d(width, width, 3, 1, 1, bias=False),
        )
        self.shortcut = None if depth == width else nn.Conv2d(depth, width, 1, stride, bias=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        active = self.front(x)
        return self.body(active) + (x if self.shortcut is None else self.shortcut(active))


def wide_resnet_28_10() -> nn.Module:
    layers: list[nn.Module] = [nn.Conv2d(3, 16, 3, padding=1, bias=False)]
    for depth, width, stride in ((16, 160, 1), (160, 320, 2), (320, 640, 2)):
        layers += [WideBlock(depth, width, stride), *(WideBlock(width, width, 1) for _ in range(3))]
    head = [nn.BatchNorm2d(640), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(640, 10)]
    return nn.Sequential(*layers, *head)


class UNet(nn.Module):  # type: ignore[misc]
    """Ronneberger, Fischer and Brox's, at half its width. A class's score is the mean of its map."""

    def __init__(self) -> None:
        super().__init__()
        widths = (32, 64, 128, 256, 512)
        pairs = list(zip((3, *widths), widths, strict=False))
        self.down = nn.ModuleList(nn.Sequential(unit(a, b), unit(b, b)) for a, b in pairs)
        self.widen = nn.ModuleList(nn.ConvTranspose2d(b, a, 2, 2) for a, b in pairs[:0:-1])
        self.up = nn.ModuleList(nn.Sequential(unit(b, a), unit(a, a)) for a, b in pairs[:0:-1])
        self.head = nn.Conv2d(widths[0], 4, 1)
        self.is_pooled = True

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips: list[torch.Tensor] = []
        for block in self.down:
            skips.append(block(nn.functional.max_pool2d(skips[-1], 2) if skips else x))
        x = skips.pop()
        for widen, block in zip(self.widen, self.up, strict=True):
            x = block(torch.cat([skips.pop(), widen(x)], 1))
        return self.head(x).mean((2, 3)) if self.is_pooled else self.head(x)


def from_timm(name: str) -> Callable[[], nn.Module]:
    """A name with a tag has trained weights."""
    return partial(timm.create_model, name, pretrained="." in name)


# Each with the side of its images.
NETWORKS: dict[str, tuple[Callable[[], nn.Module], int]] = {
    "ResNet-18": (from_timm("resnet18.a1_in1k"), 224),
    "ResNet-50": (from_timm("resnet50.a1_in1k"), 224),
    "WideResNet-28-10": (wide_resnet_28_10, 32),
    "U-Net": (UNet, 128),
    "MobileNetV3-L": (from_timm("mobilenetv3_large_100"), 224),
    "EfficientNet-B0": (from_timm("efficientnet_b0"), 224),
    "ConvNeXt-T": (from_timm("convnext_tiny"), 224),
    "ViT-B/16": (from_timm("vit_base_patch16_224"), 224),
    "Swin-T": (from_timm("swin_tiny_patch4_window7_224"), 224),
}


def network(title: str, images: torch.Tensor) -> nn.Module:
    """Behind ImageNet's normalization. Untrained batch norms take their statistics from the first `images`,
    so that activations have a usual size."""
    torch.manual_seed(0)
    front = nn.BatchNorm2d(3, affine=False).eval()
    front.running_mean = torch.tensor(timm.data.IMAGENET_DEFAULT_MEAN)
    front.running_var = torch.tensor(timm.data.IMAGENET_DEFAULT_STD).square()
    body = NETWORKS[title][0]().requires_grad_(False).eval()
    untrained = [
        one for one in body.modules() if isinstance(one, nn.BatchNorm2d) and not one.num_batches_tracked
    ]
    for norm in untrained:
        norm.train().momentum = 1.0
    if untrained:
        body(front(images[:4]))
    return nn.Sequential(front, body).eval()
