#pragma once

#include <string>
#include <string_view>

#include "importer/inventory.hpp"

namespace berth::importer {

// A job as GET /v1/job/ID gives it.
Result<StoredJob> read_stored_job(std::string_view json);

// As Berth would store it, to be run in whichever region it is sent to: without what Nomad's servers added.
Job as_submitted(Job job);

}  // namespace berth::importer
