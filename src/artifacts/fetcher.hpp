#pragma once

#include <memory>

#include "artifacts/settings.hpp"
#include "client/artifacts.hpp"
#include "runtime/executor.hpp"
#include "runtime/poller.hpp"

namespace berth::artifacts {

// Fetches each artifact in a process of its own: this program again, with `fetch_command`.
std::unique_ptr<client::Artifacts> make_fetcher(Settings settings, Executor& executor, Poller& poller);

// All of such a process. It does not return.
[[noreturn]] void run_fetch_process();

}  // namespace berth::artifacts
