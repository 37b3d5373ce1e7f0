// What the binding files share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "gil.h"
#include "seekless/batch.h"
#include "seekless/fields.h"

namespace seekless::python {

void BindBatch(nanobind::module_& m);
void BindConvert(nanobind::module_& m);
void BindFields(nanobind::module_& m);
void BindImages(nanobind::module_& m);
void BindLauncher(nanobind::module_& m);
void BindPack(nanobind::module_& m);
void BindReader(nanobind::module_& m);
void BindSamples(nanobind::module_& m);
void BindSignals(nanobind::module_& m);
void BindTransforms(nanobind::module_& m);

// Takes memory from `allocate(bytes) -> (owner, address)`. Batch.owners() gives the owners back.
std::shared_ptr<BatchAllocator> MakePythonAllocator(nanobind::callable allocate);

// Takes None, "rgb" or "stored".
std::optional<PixelMode> PixelModeNamed(nanobind::handle name);
// Throws UsageError for any other name.
DataType DataTypeNamed(std::string_view name);

using NumpyArray = nanobind::ndarray<nanobind::numpy>;

// An array, a string, or a dict of the arrays "boxes", "labels" and "iscrowd".
nanobind::object ValueToPython(FieldValue value);

// Strings, dicts of boxes, or for the other kinds (array, owner).
nanobind::list TargetToPython(std::span<const Target> targets, const std::string& name);

// It shares the memory. bfloat16 comes as uint16.
NumpyArray ViewToNumpy(const Images& images);

inline std::span<const uint8_t> SpanOf(const nanobind::bytes& bytes) {
  return {static_cast<const uint8_t*>(bytes.data()), bytes.size()};
}

// Bytes that are not UTF-8 survive as surrogates, as in os.fsdecode.
inline nanobind::object NameToPython(std::string_view bytes) {
  PyObject* text = PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "surrogateescape");
  if (text == nullptr) nanobind::raise_python_error();
  return nanobind::steal(text);
}

inline nanobind::list NamesToPython(const std::vector<std::string>& names) {
  nanobind::list list;
  for (const std::string& name : names) list.append(NameToPython(name));
  return list;
}

// A Python object that keeps `value` alive.
template <typename T>
nanobind::capsule Keep(std::unique_ptr<T> value) {
  return {value.release(), [](void* kept) noexcept { delete static_cast<T*>(kept); }};
}

// An array that takes over the vector's memory.
template <typename T>
NumpyArray ToNumpy(std::vector<T> values, std::vector<size_t> shape = {}) {
  if (shape.empty()) shape = {values.size()};
  auto kept = std::make_unique<std::vector<T>>(std::move(values));
  kept->reserve(1);  // for a null pointer, NumPy would allocate
  T* data = kept->data();
  return {data, shape.size(), shape.data(), Keep(std::move(kept)), nullptr, nanobind::dtype<T>()};
}

}  // namespace seekless::python
