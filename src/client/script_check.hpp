#pragma once

#include <functional>

#include "client/check_status.hpp"
#include "drivers/driver.hpp"
#include "model/service.hpp"

namespace berth::client {

// Runs the check's command inside the task. Like Prober::probe() in all else.
Subscription run_script(drivers::Run& task, const ServiceCheck& check,
                        std::function<void(CheckOutcome)> done);

}  // namespace berth::client
