#pragma once

#include "api/listing.hpp"
#include "model/allocation.hpp"

namespace berth::api {

// The whole allocation, with the older resource fields that Nomad's own command line still reads.
void write_allocation(JsonWriter& out, const Ref<Allocation>& alloc);

// As a list shows it by default.
void write_allocation_stub(JsonWriter& out, const Ref<Allocation>& alloc);

// A list of AllocationStub, shaped by ?resources and ?task_states.
Answer answer_allocation_stubs(const server::Context& context, const Call& call,
                               std::vector<Ref<Allocation>> allocs);

}  // namespace berth::api
