#pragma once

#include "base/values.hpp"
#include "jobspec/block_reader.hpp"

namespace berth::jobspec {

// A block whose keys the model does not know, such as a driver's `config`, in the shape that Nomad
// gives it: inner blocks of one type make a list of objects, each label adds an object and a list
// around its block, and `name = { }` counts as such a block. `dynamic` is a name like any other.
RawJson read_free_form(const Context& context, const hcl::ExpandedBlock& block, Place& place);

}  // namespace berth::jobspec
