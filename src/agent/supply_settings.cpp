#include "agent/supply_settings.hpp"

#include <algorithm>

namespace berth::agent {
namespace {

// A pause of zero would be a busy loop, and Nomad takes a max_backoff of zero for none.
client::Backoff backoff_of(const config::TemplateRetry& written, client::Backoff backoff) {
  if (written.backoff) backoff.first = std::max<Duration>(*written.backoff, 10ms);
  if (written.max_backoff) backoff.longest = *written.max_backoff > 0s ? *written.max_backoff : 24h;
  backoff.longest = std::max(backoff.longest, backoff.first);
  return backoff;
}

client::RenderWait wait_over(const config::TemplateWait& written, client::RenderWait wait) {
  wait.max = written.max.value_or(std::max(wait.max, written.min.value_or(0s)));
  wait.min = std::min(written.min.value_or(wait.min), wait.max);
  return wait;
}

}  // namespace

client::TemplateSettings template_settings(const config::Templates& written) {
  client::TemplateSettings settings{.file_sandbox = !written.disable_file_sandbox};
  if (const auto& denied = written.function_denylist ? written.function_denylist : written.function_blacklist)
    settings.denied_functions = *denied;
  settings.wait = wait_over(written.wait, settings.wait);
  settings.wait_bounds = wait_over(written.wait_bounds, settings.wait_bounds);
  settings.cluster_retry = backoff_of(written.nomad_retry, settings.cluster_retry);
  settings.consul_retry = backoff_of(written.consul_retry, settings.consul_retry);
  settings.vault_retry = backoff_of(written.vault_retry, settings.vault_retry);
  return settings;
}

consul::ReaderOptions consul_reader_options(const config::Templates& written) {
  consul::ReaderOptions options{.uses_token = written.use_client_consul_token};
  options.block_time = written.block_query_wait.value_or(options.block_time);
  options.max_stale = written.max_stale.value_or(options.max_stale);
  return options;
}

std::optional<vault::Connection> vault_connection(const Plan& plan) {
  const auto& blocks = plan.config().vault;
  const auto block = std::ranges::find(blocks, "default", &config::Vault::name);
  if (block == blocks.end() || !block->enabled.value_or(false)) return std::nullopt;
  vault::Connection connection{.tls = {.ca_file = block->ca_file,
                                       .cert_file = block->cert_file,
                                       .key_file = block->key_file,
                                       .server_name = block->tls_server_name,
                                       .verify = !block->tls_skip_verify.value_or(false),
                                       .ca_directory = block->ca_path},
                               .namespace_ = block->namespace_,
                               .default_role = block->create_from_role};
  if (!block->address.empty()) connection.address = block->address;
  if (!block->jwt_auth_backend_path.empty()) connection.auth_path = block->jwt_auth_backend_path;
  return connection;
}

}  // namespace berth::agent
