#pragma once

#include <string_view>

#include "base/result.hpp"

namespace berth {

// Whether `text` is a cron expression of the kind that `periodic` takes: an alias such as "@daily", or
// five fields, with an optional year after them and then an optional second before them.
Status check_cron(std::string_view text);

}  // namespace berth
