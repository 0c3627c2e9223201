#include "cli/session.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "base/base64.hpp"
#include "base/text.hpp"
#include "net/base_url.hpp"
#include "net/http_client.hpp"
#include "tmpl/data.hpp"

namespace berth::cli {
namespace {

constexpr std::string_view default_address = "http://127.0.0.1:4646";

constexpr std::array<Flag, 12> general_flags = {{
    {"address", "url", "The agent to talk to. Default: BERTH_ADDR, NOMAD_ADDR, or http://127.0.0.1:4646."},
    {"namespace", "name",
     "The namespace to work in; '*' searches all. Default: BERTH_NAMESPACE, NOMAD_NAMESPACE, or "
     "\"default\"."},
    {"region", "name", "The region to ask. Default: BERTH_REGION, NOMAD_REGION, or the agent's own."},
    {"token", "secret", "The token to send with each request. Default: BERTH_TOKEN or NOMAD_TOKEN."},
    {"no-color", "", "Print no colours. So does setting NO_COLOR or BERTH_CLI_NO_COLOR."},
    {"force-color", "", "Print colours even when not on a terminal. So does setting BERTH_CLI_FORCE_COLOR."},
    {"ca-cert", "path", "The CA to trust for an https:// address. Default: BERTH_CACERT or NOMAD_CACERT."},
    {"ca-path", "path",
     "A directory of CAs, if there is no -ca-cert. Default: BERTH_CAPATH or NOMAD_CAPATH."},
    {"client-cert", "path", "The certificate to show. Default: BERTH_CLIENT_CERT or NOMAD_CLIENT_CERT."},
    {"client-key", "path", "That certificate's key. Default: BERTH_CLIENT_KEY or NOMAD_CLIENT_KEY."},
    {"tls-server-name", "name",
     "The name to expect in the agent's certificate. Default: BERTH_TLS_SERVER_NAME, NOMAD_TLS_SERVER_NAME, "
     "or "
     "the address's host."},
    {"tls-skip-verify", "",
     "Trust any agent, which is unsafe. So does BERTH_SKIP_VERIFY or NOMAD_SKIP_VERIFY."},
}};

// The HTTP client's message names the address.
Error explain_silence(const Error& error) {
  if (error.kind == ErrorKind::forbidden) {
    return make_error(error.kind,
                      "{}\nCheck -address, -ca-cert, -tls-server-name, -client-cert and -client-key.",
                      error.message);
  }
  if (error.kind != ErrorKind::unavailable) return error;
  return make_error(error.kind,
                    "{}\nCheck that an agent is running there, or name another with -address or BERTH_ADDR.",
                    error.message);
}

Transport failing_transport(const Error& error) {
  return [error](const Request&, const Sink&) -> Result<Response> { return error; };
}

Transport dial_http(const std::string& address, Duration patience,
                    const Result<std::optional<net::TlsOptions>>& tls) {
  if (!tls) return failing_transport(tls.error());
  net::HttpClientOptions options{.silence_time = patience};
  options.connect_time = std::min(options.connect_time, patience);
  auto created = net::HttpClient::create(address, options, tls->value_or(net::TlsOptions()));
  if (!created && net::parse_base_url(address)) return failing_transport(created.error());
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

}  // namespace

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

Result<std::optional<net::TlsOptions>> Session::tls() const {
  if (!to_lower(address()).starts_with("https://")) return std::nullopt;
  const std::string skip = setting(console_, "SKIP_VERIFY");
  const std::optional<bool> skips = skip.empty() ? false : parse_bool(skip);
  if (!skips)
    return invalid("BERTH_SKIP_VERIFY or NOMAD_SKIP_VERIFY must be true or false, not {}", quote(skip));
  return net::TlsOptions{.ca_file = option("ca-cert", "CACERT"),
                         .cert_file = option("client-cert", "CLIENT_CERT"),
                         .key_file = option("client-key", "CLIENT_KEY"),
                         .server_name = option("tls-server-name", "TLS_SERVER_NAME"),
                         .verify = !arguments_.on("tls-skip-verify", *skips),
                         .ca_directory = option("ca-path", "CAPATH")};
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
  return {dial_ ? dial_(address(), patience) : dial_http(address(), patience, tls()), std::move(scope)};
}

Status use_template(Output& output, const std::string& text) {
  const auto blame = [](const tmpl::Fault& fault) { return invalid("the template, {}", to_string(fault)); };
  const tmpl::Parsed parsed = tmpl::parse(text);
  if (parsed.fault) return blame(*parsed.fault);
  output.shape_json([blame, program = parsed.program](std::string_view json) -> Result<std::string> {
    tmpl::Rendering rendering = tmpl::render_data(*program, json, std::chrono::system_clock::now());
    if (rendering.fault) return blame(*rendering.fault);
    return std::move(rendering.text);
  });
  return {};
}

Command with_session(SessionAction handler, Command command) {
  command.general_flags = general_flags;
  // In `alloc exec`, -t asks for a terminal.
  const bool takes_template = std::ranges::count(command.flags, template_flag.help, &Flag::help) > 0;
  command.action = [handler, takes_template](Arguments arguments, Console& console) -> Result<int> {
    const std::string text = takes_template ? arguments.text(template_flag.name) : "";
    if (!text.empty() && arguments.on("json")) return invalid("-json and -t cannot be used together");
    if (!text.empty()) arguments.set("json", "true");
    Session session(arguments, console);
    if (const Status usable = text.empty() ? Status() : use_template(session.output(), text); !usable)
      return usable.error();
    const Result<int> code = handler(session);
    const Status& shaped = session.output().shaping_fault();
    return shaped ? code : shaped.error();
  };
  return command;
}

}  // namespace berth::cli
