#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client/networks.hpp"
#include "cni/catalog.hpp"
#include "cni/options.hpp"

namespace berth::cni {

// Networks made by CNI plugins, on the modes of `catalog`. It blocks, so it is for start-up.
std::unique_ptr<client::Networks> open_networks(Options options, Catalog catalog, Executor& executor,
                                                Poller& poller);

}  // namespace berth::cni
