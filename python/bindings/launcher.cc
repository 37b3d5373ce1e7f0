#include "seekless/internal/launcher.h"
#include "common.h"
#include "seekless/pack.h"

namespace nb = nanobind;

namespace seekless::python {
namespace {

nb::tuple ListImageFilesForPython(const nb::bytes& folder, nb::handle on_progress) {
  const std::string path(folder.c_str(), folder.size());
  // Running Python code also lets it raise KeyboardInterrupt.
  const auto progress = [&](uint64_t images) {
    const GilHeld gil;
    on_progress(images);
  };
  nb::list paths;
  std::vector<int64_t> sizes;
  std::vector<int64_t> times;
  for (const internal::ImageFile& file : WithoutGil([&] { return internal::ListImageFiles(path, progress); })) {
    paths.append(NameToPython(file.path));
    sizes.push_back(static_cast<int64_t>(file.bytes));
    times.push_back(file.modified_ns);
  }
  return nb::make_tuple(paths, ToNumpy(std::move(sizes)), ToNumpy(std::move(times)));
}

}  // namespace

void BindLauncher(nb::module_& m) {
  m.def("list_image_files", &ListImageFilesForPython);
  m.def("which_are_jpegs",
        [](const Pack& pack) { return ToNumpy(WithoutGil([&] { return internal::WhichAreJpegs(pack); })); });
  m.def("cores_of_rank", &internal::CoresOfRank);
}

}  // namespace seekless::python
