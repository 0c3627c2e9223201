#pragma once

#include <memory>
#include <string>

#include "server/controller_calls.hpp"

namespace berth::server {

// Passes calls over a node's link to one instance of a controller. A call is answered even if the returned
// object is dropped meanwhile, for as long as `lifetime` lasts. The three references must last as long.
std::shared_ptr<csi::Plugin> reach_controller(const Context& context, const ControllerCalls::Links& links,
                                              const Lifetime& lifetime, const Node& node,
                                              std::string instance);

}  // namespace berth::server
