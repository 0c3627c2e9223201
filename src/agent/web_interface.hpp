#pragma once

#include "api/ui_routes.hpp"
#include "config/agent_config.hpp"

namespace berth::agent {

api::UiSite ui_site(const config::Ui& ui);

// The block as /v1/agent/self shows it, to the interface and to Nomad's command line.
RawJson shown_ui_config(const config::Ui& ui);

}  // namespace berth::agent
