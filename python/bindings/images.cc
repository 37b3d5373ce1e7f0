// Stored files and deferred images, for seekless._images.
#include <nanobind/stl/array.h>

#include "common.h"
#include "seekless/internal/deferred_image.h"

namespace nb = nanobind;

namespace seekless::python {
namespace {

using internal::DeferredImage;
using internal::StoredFile;
namespace pillow = internal::pillow;

void BindStoredFile(nb::module_& m) {
  nb::class_<StoredFile>(m, "StoredFile")
      .def("__init__",
           [](StoredFile* self, const Pack& pack, int64_t id, const nb::bytes& record) {
             new (self) StoredFile(WithoutGil([&, bytes = SpanOf(record)] { return StoredFile(pack, id, bytes); }));
           })
      .def("bytes",
           [](const StoredFile& self) {
             std::vector<uint8_t> scratch;
             const std::span<const uint8_t> file = WithoutGil([&] { return self.Bytes(scratch); });
             return nb::bytes(file.data(), file.size());
           })
      .def("path", [](const StoredFile& self) { return NameToPython(self.path()); })
      .def("orientation", &StoredFile::orientation)
      .def("is_plain_jpeg", &StoredFile::IsPlainJpeg)
      .def("refuse_if_deep", &StoredFile::RefuseIfDeep)
      .def("is_tiled", &StoredFile::is_tiled)
      .def("is_gray", &StoredFile::IsGray);
}

void BindPillowSteps(nb::module_ m) {
  m.def("crop", [](int left, int top, int right, int bottom) { return pillow::Crop({left, top, right, bottom}); });
  m.def("resize", [](int width, int height, Interpolation filter) { return pillow::Resize({width, height}, filter); });
  m.def("follow_version", pillow::FollowVersion);
  m.def("transpose", pillow::Transpose);
  m.def("gaussian_blur", pillow::GaussianBlur);
  m.def("point", [](const nb::bytes& table) { return pillow::Point({SpanOf(table).begin(), SpanOf(table).end()}); });
}

}  // namespace

void BindImages(nb::module_& m) {
  BindStoredFile(m);
  BindPillowSteps(m.def_submodule("pillow"));
  // It takes the addresses of tensors, since NumPy has no form of some of their types.
  m.def("copy_into_batch", [](uintptr_t image, size_t bytes, uintptr_t place) {
    internal::CopyIntoBatch({reinterpret_cast<const uint8_t*>(image), bytes}, reinterpret_cast<uint8_t*>(place));
  });
  nb::class_<DeferredImage>(m, "DeferredImage")
      .def(nb::init<StoredFile>())
      .def_static("of_pixels",
                  [](int channels, int width, int height, const nb::bytes& pixels) {
                    return DeferredImage({channels, height, width}, SpanOf(pixels));
                  })
      .def_static("check", &DeferredImage::Check)
      .def("then", [](const DeferredImage& self, const Transform& step,
                      const DeferredImage::Key& key) { return WithoutGil([&] { return self.Then(step, key); }); })
      .def("shape",
           [](const DeferredImage& self) {
             const Shape shape = WithoutGil([&] { return self.shape(); });
             return nb::make_tuple(shape.channels, shape.width, shape.height);
           })
      .def("render",
           [](const DeferredImage& self, bool channels_last) {
             return ViewToNumpy(WithoutGil([&] { return self.Render(channels_last); }));
           })
      .def("decodings", &DeferredImage::decodings);
}

}  // namespace seekless::python
