"""torchvision's ImageFolder, DataLoader and v2 transforms, with TorchCodec's decoders."""

import torchcodec
from torchcodec.decoders import decode_image
from torchvision.datasets import ImageFolder

from .torchvision import Torchvision, tensor_transform


class TorchCodec(Torchvision):
    version = f"TorchCodec {torchcodec.__version__}"

    def dataset(self) -> ImageFolder:
        transform = tensor_transform(self.job.transform)
        return ImageFolder(self.job.path("images"), transform, loader=decode_image, allow_empty=True)
