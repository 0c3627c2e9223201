#include "cli/session.hpp"

#include <array>
#include <memory>
#include <utility>

#include "base/base64.hpp"
#include "base/text.hpp"
#include "net/http_client.hpp"

namespace berth::cli {
namespace {

constexpr std::string_view default_address = "http://127.0.0.1:4646";
constexpr std::string_view no_tls = "Berth does not speak TLS yet";

constexpr std::array<Flag, 12> general_flags = {{
    {"address", "url", "The agent to talk to. Default: BERTH_ADDR, NOMAD_ADDR, or http://127.0.0.1:4646."},
    {"namespace", "name",
     "The namespace to work in; '*' searches all. Default: BERTH_NAMESPACE, NOMAD_NAMESPACE, or "
     "\"default\"."},
    {"region", "name", "The region to ask. Default: BERTH_REGION, NOMAD_REGION, or the agent's own."},
    {"token", "secret", "The token to send with each request. Default: BERTH_TOKEN or NOMAD_TOKEN."},
    {"no-color", "", "Print no colours. So does setting NO_COLOR or BERTH_CLI_NO_COLOR."},
    {"force-color", "", "Print colours even when not on a terminal. So does setting BERTH_CLI_FORCE_COLOR."},
    {.name = "ca-cert", .value = "path", .refusal = no_tls},
    {.name = "ca-path", .value = "path", .refusal = no_tls},
    {.name = "client-cert", .value = "path", .refusal = no_tls},
    {.name = "client-key", .value = "path", .refusal = no_tls},
    {.name = "tls-server-name", .value = "name", .refusal = no_tls},
    {.name = "tls-skip-verify", .refusal = no_tls},
}};

// The HTTP client's message names the address.
Error explain_silence(const Error& error) {
  if (error.kind != ErrorKind::unavailable) return error;
  return make_error(error.kind,
                    "{}\nCheck that an agent is running there, or name another with -address or BERTH_ADDR.",
                    error.message);
}

Transport failing_transport(const Error& error) {
  return [error](const Request&, const Sink&) -> Result<Response> { return error; };
}

}  // namespace

Transport dial_http(const std::string& address, Duration patience) {
  auto created = net::HttpClient::create(address, {.silence_time = patience});
  if (!created) {
    return failing_transport(
        created.error().within("the agent's address (-address, BERTH_ADDR or NOMAD_ADDR)"));
  }
  auto client = std::make_shared<net::HttpClient>(*std::move(created));
  return [client](const Request& request, const Sink& sink) -> Result<Response> {
    bool began = false;
    const auto noting_sink = [&](std::string_view piece) {
      began = true;
      return sink(piece);
    };
    Result<Response> response = sink ? client->stream(request, noting_sink) : client->send(request);
    if (response) return response;
    return began ? response.error().within("the transfer was cut off") : explain_silence(response.error());
  };
}

Session::Session(const Arguments& arguments, Console& console, Dial dial)
    : arguments_(arguments),
      console_(console),
      output_(console, arguments),
      dial_(std::move(dial)),
      api_(new_connection(usual_patience)) {}

std::string Session::operand(size_t position) const {
  return position < arguments_.positional().size() ? arguments_.positional()[position] : "";
}

View Session::view() const {
  return {.verbose = arguments_.on("verbose"), .now = std::chrono::system_clock::now()};
}

std::string Session::option(std::string_view flag, std::string_view variable) const {
  const std::string given = arguments_.text(flag);
  return std::string(trim(given.empty() ? setting(console_, variable) : given));
}

std::string Session::address() const {
  const std::string given = option("address", "ADDR");
  return given.empty() ? std::string(default_address) : given;
}

Api Session::new_connection(Duration patience) const {
  Scope scope{.namespace_ = option("namespace", "NAMESPACE"), .region = option("region", "REGION")};
  const std::string token = option("token", "TOKEN");
  if (single_line(token) != token)
    return {failing_transport(invalid("the token holds a control character")), scope};
  if (!token.empty()) scope.headers["x-nomad-token"] = token;
  if (const std::string login = setting(console_, "HTTP_AUTH"); !login.empty()) {
    scope.headers["authorization"] =
        "Basic " + base64_encode(login.find(':') == std::string::npos ? login + ":" : login);
  }
  return {dial_(address(), patience), std::move(scope)};
}

Command with_session(SessionAction handler, Command command) {
  command.general_flags = general_flags;
  command.action = [handler](const Arguments& arguments, Console& console) {
    Session session(arguments, console);
    return handler(session);
  };
  return command;
}

}  // namespace berth::cli
