#pragma once

#include "client/hooks.hpp"

namespace berth::client {

// Waits for the task's identities and its Vault token.
void await_credentials(const std::shared_ptr<Preparation>& start, std::function<void(Status)> done);

void build_environment(Preparation& start);

// Spares the downloads of a task that cannot start anyway. With `env` templates that is not known yet.
Status check_driver_config(Preparation& start);

// Waits for the templates, and then for any variable that the driver's config needs and a later render may
// set. It comes last, so that the task begins with the latest of everything.
void resolve_driver_config(const std::shared_ptr<Preparation>& start, std::function<void(Status)> done);

}  // namespace berth::client
