#include "seekless/reader.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <mutex>

#include "common.h"
#include "seekless/internal/buckets.h"
#include "seekless/internal/given_order.h"

namespace nb = nanobind;

namespace seekless::python {
namespace {

using Ids = nb::ndarray<const int64_t, nb::ndim<1>, nb::c_contig>;

constexpr std::chrono::milliseconds kSignalInterval{50};

// A Reader that Python's threads may share. Its methods run without the GIL.
class SharedReader {
 public:
  SharedReader(const Pack& pack, ReaderOptions options) {
    options.on_warning = [this](const std::string& text) { warnings_.push_back(text); };
    reader_ = WithoutGil([&] { return std::make_unique<Reader>(pack, std::move(options)); });
  }
  SharedReader(const SharedReader&) = delete;

  // The allocator runs Python code inside the reader, and with it signal handlers. They may look, as one that saves a
  // checkpoint does, but not change.
  template <typename Use>
  auto Look(Use use) {
    // In a forked child, the mutex may be held by a thread that is not there.
    if (std::exchange(process_, getpid()) != getpid()) {
      new (&mutex_) std::recursive_mutex;
      changing_ = false;
    }
    return WithoutGil([&] {
      const std::lock_guard lock(mutex_);
      return use(std::as_const(*reader_));
    });
  }

  template <typename Use>
  auto Change(Use use) {
    return Look([&](const Reader&) {
      if (std::exchange(changing_, true)) throw UsageError("the loader cannot be changed from inside its own next()");
      const auto reset = [](bool* flag) { *flag = false; };
      const std::unique_ptr<bool, decltype(reset)> guard(&changing_, reset);
      return use(*reader_);
    });
  }

  std::optional<Batch> Next() {
    std::optional<Batch> batch;
    const auto try_next = [&](Reader& reader) {
      if (!reader.Wait(kSignalInterval)) return false;
      batch = reader.Next();
      return true;
    };
    while (!Change(try_next)) {
      if (PyErr_CheckSignals() != 0) nb::raise_python_error();
    }
    return batch;
  }

  std::vector<std::string> TakeWarnings() {
    return Look([this](const Reader&) { return std::exchange(warnings_, {}); });
  }

 private:
  std::vector<std::string> warnings_;
  std::unique_ptr<Reader> reader_;
  std::recursive_mutex mutex_;
  bool changing_ = false;
  pid_t process_ = getpid();
};

template <typename Result, typename... Args>
auto Shared(Result (Reader::*method)(Args...)) {
  return [method](SharedReader& self, Args... args) {
    return self.Change([&](Reader& r) { return (r.*method)(args...); });
  };
}

template <typename Result, typename... Args>
auto Shared(Result (Reader::*method)(Args...) const) {
  return [method](SharedReader& self, Args... args) {
    return self.Look([&](const Reader& r) { return (r.*method)(args...); });
  };
}

auto SharedArray(std::vector<int64_t> (Reader::*method)() const) {
  return [method](SharedReader& self) { return ToNumpy(Shared(method)(self)); };
}

template <typename T>
std::optional<std::vector<T>> VectorOrNone(nb::handle value) {
  if (value.is_none()) return std::nullopt;
  const auto array = nb::cast<nb::ndarray<const T, nb::ndim<1>, nb::c_contig>>(value);
  return std::vector<T>(array.data(), array.data() + array.size());
}

std::vector<Size> BucketsFrom(nb::handle pairs) {
  std::vector<Size> buckets;
  for (const auto& [height, width] : nb::cast<std::vector<std::pair<int, int>>>(pairs))
    buckets.push_back({width, height});
  return buckets;
}

// The Python layer has checked the types.
ReaderOptions OptionsFrom(const nb::kwargs& given) {
  ReaderOptions options;
  const auto take = [&]<typename T>(const char* name, T& field) { field = nb::cast<T>(given[name]); };
  take("batch_size", options.batch_size);
  take("transform", options.transform);
  take("shuffle", options.shuffle);
  take("seed", options.seed);
  take("drop_last", options.drop_last);
  take("threads", options.threads);
  take("window_bytes", options.window_bytes);
  take("cache_bytes", options.cache_bytes);
  take("balance_classes", options.balance_classes);
  take("repeats", options.repeats);
  take("decode", options.decode);
  take("channels_last", options.channels_last);
  take("reducing_gap", options.reducing_gap);
  take("defer_normalization", options.defer_normalization);
  take("targets", options.targets);
  take("stack", options.stack);
  take("by_id", options.by_id);
  take("whole_records", options.whole_records);
  options.buckets = BucketsFrom(given["buckets"]);
  options.indices = VectorOrNone<int64_t>(given["indices"]);
  options.weights = VectorOrNone<double>(given["weights"]);
  if (!given["classes"].is_none()) {
    options.classes.emplace();
    for (const nb::bytes& name : nb::cast<std::vector<nb::bytes>>(given["classes"])) {
      options.classes->emplace_back(name.c_str(), name.size());
    }
  }
  options.pixels = PixelModeNamed(given["pixels"]);
  if (!given["dtype"].is_none()) options.dtype = DataTypeNamed(nb::cast<std::string>(given["dtype"]));
  if (nb::cast<std::string>(given["on_damage"]) == "replace") options.on_damage = OnDamage::kReplace;
  if (!given["allocate"].is_none()) options.allocator = MakePythonAllocator(nb::cast<nb::callable>(given["allocate"]));
  return options;
}

void StartInOrder(SharedReader& self, const nb::kwargs& given) {
  const auto vector = [&](const char* name) {
    return VectorOrNone<int64_t>(given[name]).value_or(std::vector<int64_t>());
  };
  const internal::GivenOrder order{vector("ids"),
                                   vector("repeats"),
                                   vector("batch_sizes"),
                                   nb::cast<uint64_t>(given["seed"]),
                                   nb::cast<bool>(given["is_arranged"]),
                                   nb::cast<bool>(given["is_shared"])};
  self.Change([&](Reader& r) { r.Start(order); });
}

nb::dict StatsOf(SharedReader& self) {
  const ReaderStats stats = Shared(&Reader::Stats)(self);
  nb::dict out;
  out["images"] = stats.images;
  out["seconds"] = stats.seconds;
  out["images_per_second"] = stats.images_per_second;
  out["bytes_read"] = stats.bytes_read;
  out["bytes_per_second"] = stats.bytes_per_second;
  out["cache_hit_bytes"] = stats.cache_hit_bytes;
  out["wait_seconds"] = stats.wait_seconds;
  out["replaced"] = stats.replaced;
  out["read_retries"] = stats.read_retries;
  out["threads"] = stats.threads;
  out["io_mode"] = stats.io_mode;
  out["verdict"] = stats.verdict;
  out["advice"] = stats.advice;
  out["network_bytes"] = stats.network_bytes;
  out["cache_dir_hit_bytes"] = stats.cache_dir_hit_bytes;
  out["reading"] = stats.reading;
  return out;
}

nb::list DeferredNormalizationOf(SharedReader& self) {
  nb::list out;
  for (const Normalization& n : Shared (&Reader::deferred_normalization)(self)) {
    out.append(nb::make_tuple(nb::make_tuple(n.mean[0], n.mean[1], n.mean[2]),
                              nb::make_tuple(n.std[0], n.std[1], n.std[2]), DataTypeName(n.dtype)));
  }
  return out;
}

}  // namespace

void BindReader(nb::module_& m) {
  BindBatch(m);
  m.def("arrange", [](const Pack& pack, const Ids& ids, uint64_t seed, uint64_t window_bytes, uint64_t plans) {
    return ToNumpy(WithoutGil([&] {
      return internal::Arrange(pack, {ids.data(), ids.size()}, seed, window_bytes, plans);
    }));
  });
  m.def("fit_to_bucket", [](nb::handle buckets, bool crops_at_random) {
    return internal::FitToBucket(BucketsFrom(buckets), crops_at_random);
  });
  nb::enum_<internal::Seeking>(m, "Seeking")
      .value("cheap", internal::Seeking::kCheap)
      .value("until_cached", internal::Seeking::kUntilCached)
      .value("always", internal::Seeking::kAlways);
  m.def(
      "cost_of_seeking",
      [](const Pack& pack, const Ids& ids, std::optional<uint64_t> cache_bytes) {
        return WithoutGil([&] { return internal::CostOfSeeking(pack, {ids.data(), ids.size()}, cache_bytes); });
      },
      nb::arg(), nb::arg(), nb::arg().none());
  nb::class_<SharedReader>(m, "Reader")
      .def("__init__", [](SharedReader* self, const Pack& pack,
                          const nb::kwargs& options) { new (self) SharedReader(pack, OptionsFrom(options)); })
      .def("start", [](SharedReader& self) { self.Change([](Reader& r) { r.Start(); }); })
      .def("start_in_order", &StartInOrder)
      .def("next", &SharedReader::Next)
      .def("stop", Shared(&Reader::Stop))
      .def("take_warnings", &SharedReader::TakeWarnings)
      .def("size", Shared(&Reader::size))
      .def("order", SharedArray(&Reader::Order))
      .def("next_epoch", Shared(&Reader::next_epoch))
      .def("set_epoch", Shared(&Reader::SetEpoch))
      .def("save_state", [](SharedReader& self) { return self.Look([](const Reader& r) { return r.SaveState(); }); })
      .def("load_state",
           [](SharedReader& self, const std::string& state) { self.Change([&](Reader& r) { r.LoadState(state); }); })
      .def("set_placement",
           [](SharedReader& self, int rank, int world_size, int local_ranks) {
             self.Change([&](Reader& r) { r.SetPlacement({rank, world_size, local_ranks}); });
           })
      .def("set_transform", Shared(&Reader::SetTransform))
      .def("plan_signature", Shared(&Reader::PlanSignature))
      .def("selected_ids", SharedArray(&Reader::SelectedIds))
      .def("selected_labels", SharedArray(&Reader::SelectedLabels))
      .def("classes", [](SharedReader& self) { return NamesToPython(Shared(&Reader::classes)(self)); })
      .def("dtype", [](SharedReader& self) { return DataTypeName(Shared(&Reader::dtype)(self)); })
      .def("has_views", Shared(&Reader::has_views))
      .def("deferred_normalization", &DeferredNormalizationOf)
      .def("stats", &StatsOf);
}

}  // namespace seekless::python
