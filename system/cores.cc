#include "system/cores.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

namespace seekless::system {
namespace {

constexpr const char* kPinningVariables[] = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"};

// There may be several: Python wheels bring their own, under names such as libgomp-a34b3233.so.1.
std::vector<std::string> LoadedOpenMpRuntimes() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* found) {
        const std::string name = std::filesystem::path(library->dlpi_name).filename();
        if (name.starts_with("libgomp") || name.starts_with("libomp") || name.starts_with("libiomp")) {
          static_cast<std::vector<std::string>*>(found)->emplace_back(library->dlpi_name);
        }
        return 0;
      },
      &paths);
  return paths;
}

// A runtime makes its places from the mask that the process had before any pinning.
std::vector<cpu_set_t> OpenMpPlaces(const std::string& runtime) {
  void* const library = dlopen(runtime.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return {};
  const auto count_places = reinterpret_cast<int (*)()>(dlsym(library, "omp_get_num_places"));
  const auto count_cores = reinterpret_cast<int (*)(int)>(dlsym(library, "omp_get_place_num_procs"));
  const auto get_cores = reinterpret_cast<void (*)(int, int*)>(dlsym(library, "omp_get_place_proc_ids"));
  std::vector<cpu_set_t> places(count_places && count_cores && get_cores ? count_places() : 0);
  for (int place = 0; place < std::ssize(places); ++place) {
    std::vector<int> cores(count_cores(place));
    get_cores(place, cores.data());
    for (const int core : cores) CPU_SET(core, &places[place]);
  }
  dlclose(library);
  return places;
}

cpu_set_t WithoutOpenMpPinning(const cpu_set_t& mask) {
  cpu_set_t cores = mask;
  for (const std::string& runtime : LoadedOpenMpRuntimes()) {
    const std::vector<cpu_set_t> places = OpenMpPlaces(runtime);
    // Any other mask is the user's own choice.
    if (std::ranges::none_of(places, [&](const cpu_set_t& place) { return CPU_EQUAL(&place, &mask); })) continue;
    for (const cpu_set_t& place : places) CPU_OR(&cores, &cores, &place);
  }
  return cores;
}

}  // namespace

std::optional<cpu_set_t> AllowedCores() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) return std::nullopt;
  if (std::ranges::none_of(kPinningVariables, [](const char* name) { return std::getenv(name) != nullptr; })) {
    return mask;
  }
  try {
    // LLVM's runtime pins any thread that asks it something, so the caller must not be the one.
    std::thread([&] { mask = WithoutOpenMpPinning(mask); }).join();
  } catch (const std::system_error&) {
    // The caller's own thread will be refused too, and that error names the cause.
  }
  return mask;
}

}  // namespace seekless::system
