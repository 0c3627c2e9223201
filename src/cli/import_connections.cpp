#include "cli/import_connections.hpp"

#include <array>
#include <utility>

#include "cli/agent_self.hpp"
#include "net/base_url.hpp"

namespace berth::cli {
namespace {

// Registering a volume waits for its plugin.
constexpr Duration import_patience = 3min;

// Each stands for the general option of the rest of its name.
constexpr std::string_view source_prefix = "from-";
constexpr std::array<Flag, 8> source_options = {{
    {"from-token", "secret", "A management token of Nomad's. Default: BERTH_FROM_TOKEN."},
    {"from-region", "name", "The region of Nomad's to read. Default: BERTH_FROM_REGION, or the agent's own."},
    {"from-ca-cert", "path", "As -ca-cert, for Nomad. Default: BERTH_FROM_CACERT."},
    {"from-ca-path", "path", "As -ca-path, for Nomad. Default: BERTH_FROM_CAPATH."},
    {"from-client-cert", "path", "As -client-cert, for Nomad. Default: BERTH_FROM_CLIENT_CERT."},
    {"from-client-key", "path", "As -client-key, for Nomad. Default: BERTH_FROM_CLIENT_KEY."},
    {"from-tls-server-name", "name", "As -tls-server-name, for Nomad. Default: BERTH_FROM_TLS_SERVER_NAME."},
    {"from-tls-skip-verify", "", "As -tls-skip-verify, for Nomad. So does BERTH_FROM_SKIP_VERIFY."},
}};

// The environment as one of the two connections may see it. Neither has a namespace.
class ConnectionEnvironment final : public Console {
 public:
  ConnectionEnvironment(Console& real, std::string own_prefix, bool sees_nomads)
      : real_(real), own_prefix_(std::move(own_prefix)), sees_nomads_(sees_nomads) {}

  std::string variable(const std::string& name) const override {
    constexpr std::string_view berths = "BERTH_";
    if (name.ends_with("_NAMESPACE")) return "";
    if (name.starts_with(berths)) return real_.variable(own_prefix_ + name.substr(berths.size()));
    return sees_nomads_ ? real_.variable(name) : "";
  }
  std::map<std::string, std::string> variables(std::string_view /*prefix*/) const override { return {}; }
  bool write(Stream stream, std::string_view bytes) override { return real_.write(stream, bytes); }
  std::optional<TerminalSize> terminal(Stream stream) const override { return real_.terminal(stream); }
  std::optional<std::string> read_line() override { return real_.read_line(); }

 private:
  Console& real_;
  std::string own_prefix_;
  bool sees_nomads_;
};

Api connect_to_source(const Arguments& arguments, Console& environment, const Dial& dial) {
  Arguments general;
  general.set("address", arguments.text("from"));
  for (const Flag& flag : source_options) {
    if (arguments.given(flag.name))
      general.set(flag.name.substr(source_prefix.size()), arguments.text(flag.name));
  }
  const Api api = Session(general, environment, dial).new_connection(import_patience);
  const auto only_get = [api](const Request& request, const Sink& sink) -> Result<Response> {
    BERTH_ASSERT(request.method == "GET");
    Result<Response> response = api.exchange(request, sink);
    if (response) return response;
    // The second line advises on the general options, which do not apply.
    const std::string& message = response.error().message;
    return Error{response.error().kind, message.substr(0, message.find('\n'))};
  };
  const std::string region = general.text("region", setting(environment, "REGION"));
  return {only_get, {.region = region, .headers = api.request("GET", Target("")).headers}};
}

}  // namespace

std::vector<Flag> source_flags() {
  std::vector<Flag> flags = {{"from", "url", "The address of a Nomad agent. Required."}};
  flags.insert(flags.end(), source_options.begin(), source_options.end());
  return flags;
}

Result<ImportConnections> connect_for_import(const Arguments& arguments, Console& console, const Dial& dial) {
  if (arguments.text("from").empty()) return invalid("name a Nomad agent, as in -from=http://10.0.0.5:4646");
  if (arguments.given("namespace"))
    return invalid("an import takes every namespace, so -namespace cannot be used");
  const Result<net::BaseUrl> source = net::parse_base_url(trim(arguments.text("from")));
  if (!source) return source.error().within("-from");
  const Result<net::BaseUrl> usual = net::parse_base_url(trim(console.variable("NOMAD_ADDR")));
  const bool variables_are_nomads = usual && *usual == *source;

  ConnectionEnvironment for_nomad(console, "BERTH_FROM_", variables_are_nomads);
  ConnectionEnvironment for_berth(console, "BERTH_", !variables_are_nomads);
  const Session target(arguments, for_berth, dial);
  const Api berth = target.new_connection(import_patience);
  // Both programs answer on the same port by default, and this must never write to Nomad.
  const Result<AgentSelf> self = decode<AgentSelf>(berth.get(Target("/v1/agent/self")));
  if (!self) return self.error().within("cannot read Berth");
  if (!self->stats.contains("berth"))
    return invalid("the agent to import into is not Berth; name Berth's with -address or BERTH_ADDR");
  return ImportConnections{connect_to_source(arguments, for_nomad, dial), berth};
}

}  // namespace berth::cli
