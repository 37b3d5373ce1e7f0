
#include <nanobind/stl/string.h>
#include <unistd.h>

#include <algorithm>

#include "common.h"
#include "seekless/error.h"
#include "seekless/internal/field_kinds.h"

namespace nb = nanobind;

namespace seekless::python {
namespace {

// The reader drops its pointers while the GIL is released.
struct PythonOwner {
  nb::handle object;

  void operator()(std::byte* /*memory*/) const {
    const GilHeld gil;
    TakeGilOrSleep([this] { object.dec_ref(); });  // a destructor in Python may give up the GIL
  }
};

class PythonAllocator final : public BatchAllocator {
 public:
  explicit PythonAllocator(nb::callable allocate) : allocate_(nullptr, PythonOwner{allocate.release()}) {}

  std::shared_ptr<std::byte> Allocate(size_t bytes) override {
    const GilHeld gil;
    PyObject* allocate = std::get_deleter<PythonOwner>(allocate_)->object.ptr();
    const nb::object result =
        nb::steal(TakeGilOrSleep([&] { return PyObject_CallFunction(allocate, "n", static_cast<Py_ssize_t>(bytes)); }));
    if (!result.is_valid()) nb::raise_python_error();
    auto* memory = reinterpret_cast<std::byte*>(nb::cast<uintptr_t>(result[1]));
    return {memory, PythonOwner{nb::object(result[0]).release()}};
  }

 private:
  std::shared_ptr<std::byte> allocate_;  // only its deleter matters
};

nb::dlpack::dtype NumpyType(DataType type) {
  switch (type) {
    case DataType::kUint8:
      return nb::dtype<uint8_t>();
    case DataType::kFloat32:
      return nb::dtype<float>();
    case DataType::kFloat16:
      return {static_cast<uint8_t>(nb::dlpack::dtype_code::Float), 16, 1};
    case DataType::kInt16:
      return nb::dtype<int16_t>();
    case DataType::kUint16:
    case DataType::kBfloat16:
      break;
  }
  return nb::dtype<uint16_t>();  // NumPy has no bfloat16
}

template <typename Values, typename Convert>
nb::list ListOf(const Values& values, Convert convert) {
  nb::list list;
  for (const auto& value : values) list.append(convert(value));
  return list;
}

NumpyArray CopyToNumpy(std::span<const int64_t> values) { return ToNumpy(std::vector(values.begin(), values.end())); }

// What allocate() returned for this memory, or None.
nb::object OwnerOf(const std::shared_ptr<std::byte>& data) {
  const PythonOwner* owner = std::get_deleter<PythonOwner>(data);
  return owner != nullptr ? nb::borrow(owner->object) : nb::none();
}

nb::tuple ValuesToPython(const Values& values) {
  const nb::capsule keep = Keep(std::make_unique<std::shared_ptr<std::byte>>(values.data));
  const NumpyArray bytes(values.data.get(), {values.bytes}, keep, {}, nb::dtype<uint8_t>());
  const nb::list shape = ListOf(values.shape, [](int64_t length) { return length; });
  return nb::make_tuple(nb::cast(bytes).attr("view")(values.dtype).attr("reshape")(shape), OwnerOf(values.data));
}

// Writes them back to back from the start of the file, and returns how many bytes of each arrived.
std::vector<size_t> WriteFiles(const Batch& batch, int descriptor) {
  std::vector<size_t> lengths;
  off_t offset = 0;
  for (const EncodedFile& file : batch.files()) {
    const bool is_whole = pwrite(descriptor, file.data.data(), file.data.size(), offset) == std::ssize(file.data);
    lengths.push_back(is_whole ? file.data.size() : 0);
    offset += static_cast<off_t>(lengths.back());
  }
  return lengths;
}

}  // namespace

nb::list TargetToPython(std::span<const Target> targets, const std::string& name) {
  const auto found = std::ranges::find(targets, name, &Target::name);
  if (found == targets.end()) throw UsageError("the batch has no target " + name);
  if (internal::About(found->kind).is_text()) return NamesToPython(found->texts);
  if (!found->arrays.empty()) {
    return ListOf(found->arrays, [](Array array) {
      array.shape.insert(array.shape.begin(), 1);
      return nb::make_tuple(ValueToPython(std::move(array)), nb::none());
    });
  }
  switch (found->kind) {
    case FieldKind::kBoxes:
      return ListOf(found->boxes, ValueToPython);
    case FieldKind::kMask:
      return ListOf(found->masks, ValuesToPython);
    case FieldKind::kImage:
      return ListOf(found->images,
                    [](const Images& view) { return nb::make_tuple(ViewToNumpy(view), OwnerOf(view.data)); });
    default:
      return ListOf(std::span(&found->values, 1), ValuesToPython);
  }
}

NumpyArray ViewToNumpy(const Images& images) {
  const size_t channels = images.shape.channels;
  const size_t height = images.shape.height;
  const size_t width = images.shape.width;
  const size_t planar[] = {images.count, channels, height, width};
  const size_t interleaved[] = {images.count, height, width, channels};
  const nb::capsule owner = Keep(std::make_unique<std::shared_ptr<std::byte>>(images.data));
  return {images.data.get(), 4, images.channels_last ? interleaved : planar, owner, nullptr, NumpyType(images.dtype)};
}

std::shared_ptr<BatchAllocator> MakePythonAllocator(nb::callable allocate) {
  return std::make_shared<PythonAllocator>(std::move(allocate));
}

std::optional<PixelMode> PixelModeNamed(nb::handle name) {
  if (name.is_none()) return std::nullopt;
  return nb::cast<std::string>(name) == "stored" ? PixelMode::kStored : PixelMode::kRgb;
}

DataType DataTypeNamed(std::string_view name) {
  for (const DataType type : {DataType::kUint8, DataType::kFloat32, DataType::kFloat16, DataType::kBfloat16}) {
    if (name == DataTypeName(type)) return type;
  }
  throw UsageError("dtype must be uint8, float32, float16 or bfloat16, not " + std::string(name));
}

void BindBatch(nb::module_& m) {
  nb::class_<Batch>(m, "Batch")
      .def("ids", [](const Batch& batch) { return CopyToNumpy(batch.ids()); })
      .def("labels", [](const Batch& batch) { return CopyToNumpy(batch.labels()); })
      .def("views", [](const Batch& batch) { return ListOf(batch.views(), ViewToNumpy); })
      .def("dtype", [](const Batch& batch) { return DataTypeName(batch.images().dtype); })
      .def("owners",
           [](const Batch& batch) {
             return ListOf(batch.views(), [](const Images& view) { return OwnerOf(view.data); });
           })
      .def("target", [](const Batch& batch, const std::string& name) { return TargetToPython(batch.targets(), name); })
      .def("files",
           [](const Batch& batch) {
             return ListOf(batch.files(), [](const EncodedFile& f) { return nb::bytes(f.data.data(), f.data.size()); });
           })
      .def("write_files",
           [](const Batch& batch, int descriptor) {
             return ListOf(WithoutGil([&] { return WriteFiles(batch, descriptor); }),
                           [](size_t bytes) { return bytes; });
           })
      .def("repeats",
           [](const Batch& batch) { return ListOf(batch.files(), [](const EncodedFile& f) { return f.repeat; }); });
}

}  // namespace seekless::python
