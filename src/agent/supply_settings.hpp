#pragma once

#include <optional>

#include "agent/settings.hpp"
#include "client/supply/settings.hpp"
#include "consul/reader.hpp"
#include "vault/service.hpp"

// What a client's template and vault blocks come to.
namespace berth::agent {

client::TemplateSettings template_settings(const config::Templates& written);
consul::ReaderOptions consul_reader_options(const config::Templates& written);

// Nothing unless Vault is enabled.
std::optional<vault::Connection> vault_connection(const Plan& plan);

}  // namespace berth::agent
