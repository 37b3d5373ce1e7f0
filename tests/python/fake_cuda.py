"""A stand-in for PyTorch's CUDA streams, on which queued work runs as late as it may: when something waits for it.

"Device" tensors are CPU tensors that hold rubbish until their work has run.
"""

import contextlib
import weakref

import torch
from torch.overrides import TorchFunctionMode

RUBBISH = 113


def address(tensor):
    return tensor.untyped_storage().data_ptr()


class Event:
    def __init__(self, blocking=False):
        self.blocking = blocking

    def record(self, stream):
        self._stream, self._count = stream, len(stream.queue)

    def synchronize(self):
        self._stream.run_to(self._count)


class Stream:
    def __init__(self, device=None):
        self.device = device
        self.queue = []
        self.finished = 0

    def record_event(self):
        event = Event()
        event.record(self)
        return event

    def wait_event(self, event):
        self.queue.append(event.synchronize)

    def run_to(self, count):
        while self.finished < count:
            work, self.queue[self.finished] = self.queue[self.finished], None
            self.finished += 1
            with torch._C.DisableTorchFunction():
                work()

    def synchronize(self):
        self.run_to(len(self.queue))


class FakeCuda(TorchFunctionMode):
    """Within it, torch.cuda has two devices, of which the second is current."""

    def __init__(self, monkeypatch):
        super().__init__()
        self.trainer = self.current = Stream()
        self.side_streams = []
        self.copies = []  # (dtype, whether the source was pinned, device), for each non-blocking one
        self.used_on = {}  # address -> the stream given to record_stream
        self.contexts = set()  # the devices that were set outright, which makes a CUDA context
        self._device = 1
        self._pinned = weakref.WeakSet()
        self._on_device = weakref.WeakSet()
        replacements = {
            "is_available": lambda: True,
            "is_initialized": lambda: True,
            "device_count": lambda: 2,
            "current_device": lambda: self._device,
            "device": self._using_device,
            "Event": Event,
            "current_stream": lambda device=None: self.current,
            "Stream": self._new_stream,
            "stream": self._using,
        }
        for name, replacement in replacements.items():
            monkeypatch.setattr(torch.cuda, name, replacement)
        monkeypatch.setattr(
            torch.Tensor, "record_stream", lambda tensor, stream: self.used_on.update({address(tensor): stream})
        )

    def is_pinned(self, tensor):
        """Only a tensor on the allocator's own storage counts: PyTorch would not protect another at that address."""
        return tensor.untyped_storage() in self._pinned

    def is_on_device(self, tensor):
        return tensor.untyped_storage() in self._on_device

    def _new_stream(self, device):
        self.side_streams.append(Stream(device))
        return self.side_streams[-1]

    @contextlib.contextmanager
    def _using(self, stream):
        previous, self.current = self.current, stream
        try:
            yield
        finally:
            self.current = previous
            self.contexts.add(self._device)  # PyTorch restores a stream by setting its device

    @contextlib.contextmanager
    def _using_device(self, device):
        previous, self._device = self._device, device.index
        self.contexts.add(self._device)
        try:
            yield
        finally:
            self._device = previous

    def _later(self, like, compute):
        result = torch.full_like(like, RUBBISH)
        self.current.queue.append(lambda: result.copy_(compute()))
        self._on_device.add(result.untyped_storage())
        return result

    def _pin(self, tensor):
        self._pinned.add(tensor.untyped_storage())
        return tensor

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        name = getattr(function, "__name__", "")
        if kwargs.pop("pin_memory", False):
            return self._pin(function(*args, **kwargs))
        if name == "pin_memory":
            return self._pin(args[0].clone())
        if name == "to" and args[1:] and isinstance(args[1], torch.device) and args[1].type == "cuda":
            if kwargs.get("non_blocking"):
                self.copies.append((args[0].dtype, self.is_pinned(args[0]), args[1]))
            return self._later(args[0], lambda: args[0])
        if name == "to" and self.is_on_device(args[0]):
            converted = function(*args, **kwargs)
            return converted if converted is args[0] else self._later(converted, lambda: function(*args, **kwargs))
        if name.endswith("_") and not name.endswith("__") and self.is_on_device(args[0]):
            self.current.queue.append(lambda: function(*args, **kwargs))
            return args[0]
        return function(*args, **kwargs)
