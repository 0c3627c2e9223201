#include "config/show.hpp"

#include "base/json.hpp"
#include "base/version.hpp"
#include "config/secrets.hpp"

namespace berth::config {

constexpr std::string_view redacted = "<redacted>";

void write_custom_json(JsonWriter& out, const Secret& secret) {
  out.string(secret.value.empty() ? "" : redacted);
}

void write_custom_json(JsonWriter& out, const RawBlock& /*block*/) {
  out.null();
}

void write_custom_json(JsonWriter& out, const ByteSize& size) {
  out.integer(size.bytes);
}

template <class T>
void write_custom_json(JsonWriter& out, const CheckedAtStart<T>& setting) {
  write_json(out, setting.value);
}

namespace {

// Secrets also hide in free-form text: an option, a header, a cloud's key in a join address.
template <class T>
void redact(T& value) {
  if constexpr (Described<T>) {
    for_each_field<T>([&](auto field) { redact(value.*field.pointer); });
  } else if constexpr (is_instance<T, std::optional>) {
    if (value) redact(*value);
  } else if constexpr (std::is_same_v<T, Strings>) {
    for (std::string& item : value) {
      if (is_auto_join(item)) item = redacted;
    }
  } else if constexpr (std::is_same_v<T, StringTable>) {
    for (auto& [key, text] : value) {
      if (suggests_secret(key)) text = redacted;
    }
  } else if constexpr (std::is_same_v<T, Clusters<Consul>>) {
    for (Consul& block : value) {
      const size_t credentials_end = block.address.rfind('@');
      if (credentials_end != std::string::npos) block.address.replace(0, credentials_end, redacted);
    }
  } else if constexpr (std::is_same_v<T, Named<Plugin>>) {
    for (auto& [name, plugin] : value) {
      plugin.args.assign(plugin.args.size(), std::string(redacted));
    }
  }
}

std::string text_of(const Endpoint& endpoint) {
  return endpoint.host.empty() ? "" : to_string(endpoint);
}

}  // namespace

std::string to_public_json(const Loaded& loaded, const ResolvedAddresses& addresses) {
  AgentConfig config = loaded.config;
  redact(config);
  config.addresses.http = addresses.http.front().host;
  config.addresses.rpc = addresses.rpc.host;
  config.advertise = {.http = text_of(addresses.advertised_http),
                      .rpc = text_of(addresses.advertised_rpc),
                      .serf = text_of(addresses.advertised_serf)};

  JsonWriter out;
  out.begin_object();
  write_json_fields(out, config);
  write_json_member(out, "DevMode", loaded.dev);
  write_json_member(out, "Files", loaded.files);
  write_json_member(out, "Version",
                    StringTable{{"Version", std::string(compatible_nomad_version)},
                                {"VersionMetadata", ""},
                                {"VersionPrerelease", ""},
                                {"Revision", ""},
                                {"BerthVersion", std::string(berth_version())}});
  out.end_object();
  return out.take();
}

}  // namespace berth::config
