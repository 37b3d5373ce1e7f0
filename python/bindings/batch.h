#pragma once

#include <nanobind/nanobind.h>

#include <memory>

#include "seekless/batch.h"

namespace seekless::python {

void BindBatch(nanobind::module_& m);

// Takes memory from `allocate(bytes) -> (owner, address)`. Batch.owners() gives the owners back.
std::shared_ptr<BatchAllocator> MakePythonAllocator(nanobind::callable allocate);

const char* DataTypeName(DataType type);

}  // namespace seekless::python
