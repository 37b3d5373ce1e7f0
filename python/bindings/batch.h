#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <string_view>

#include "seekless/batch.h"

namespace seekless::python {

void BindBatch(nanobind::module_& m);

// Takes memory from `allocate(bytes) -> (owner, address)`. Batch.owners() gives the owners back.
std::shared_ptr<BatchAllocator> MakePythonAllocator(nanobind::callable allocate);

const char* DataTypeName(DataType type);
// Throws UsageError for any other name.
DataType DataTypeNamed(std::string_view name);

}  // namespace seekless::python
