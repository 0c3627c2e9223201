#include <algorithm>

#include <unistd.h>

#include "base/shell.hpp"
#include "cli/commands.hpp"
#include "cli/local_files.hpp"
#include "cli/session.hpp"

namespace berth::cli {
namespace {

Result<std::string> body_for(const std::string& method) {
  if (::isatty(STDIN_FILENO) != 0 || method == "GET" || method == "HEAD") return std::string();
  Result<InputFile> input = read_input("-");
  if (!input) return input.error();
  return std::move(input->bytes);
}

// The user's own parameters come first, and so win over those of the general options.
Result<Request> raw_request_of(const Session& session, const std::string& given) {
  const Arguments& arguments = session.arguments();
  if (std::ranges::any_of(given, [](unsigned char c) { return c <= ' '; }))
    return invalid("the path has a space or a control character; write it percent-encoded");
  const std::string path = (given.starts_with('/') ? "" : "/") + given;

  const std::string method = to_upper(arguments.text("X"));
  if (!std::ranges::all_of(method, [](unsigned char c) { return std::isalpha(c) != 0; }))
    return invalid("{} is not an HTTP method", quote(method));
  Result<std::string> body = body_for(method);
  if (!body) return body.error();
  const char* usual = body->empty() ? "GET" : "POST";

  Request request = session.api().request(
      method.empty() ? usual : method, Target("").with("filter", arguments.text("filter")), *std::move(body));
  if (!request.target.empty() && path.find('?') != std::string::npos) request.target.front() = '&';
  request.target.insert(0, path);
  for (const std::string& header : arguments.all("H")) {
    const size_t colon = header.find(':');
    if (colon == std::string::npos || colon == 0 || header.find_first_of("\r\n") != std::string::npos)
      return invalid("a header is one line of the form \"Name: value\"");
    request.headers[to_lower(trim(header.substr(0, colon)))] = trim(header.substr(colon + 1));
  }
  return request;
}

Result<std::string> curl_command(const Session& session, const Request& request) {
  std::vector<std::string> words = {"curl", "-X " + request.method};
  const auto tls = session.tls();
  if (!tls) return tls.error();
  if (const std::optional<net::TlsOptions>& options = *tls) {
    for (const auto& [flag, file] :
         {std::pair("cacert", options->ca_file), std::pair("cert", options->cert_file),
          std::pair("key", options->key_file)}) {
      if (!file.empty()) words.push_back(fmt::format("--{} {}", flag, for_shell(file)));
    }
    if (!options->verify) words.emplace_back("--insecure");
  }
  for (const auto& [name, value] : request.headers) {
    words.push_back(name == "x-nomad-token" ? R"(-H "X-Nomad-Token: ${BERTH_TOKEN:-$NOMAD_TOKEN}")"
                                            : "-H " + for_shell(fmt::format("{}: {}", name, value)));
  }
  if (!request.body.empty()) words.emplace_back("--data-binary @-");
  words.push_back(for_shell(session.address() + request.target));
  return join(words, " \\\n  ");
}

Result<int> send_to_path(Session& session, const std::string& path) {
  const Result<Request> request = raw_request_of(session, path);
  if (!request) return request.error();
  if (session.arguments().on("dryrun")) {
    const Result<std::string> command = curl_command(session, *request);
    if (!command) return command.error();
    session.output().say(*command);
    return exit_success;
  }
  Console& console = session.console();
  const bool verbose = session.arguments().on("verbose");
  if (verbose) session.output().warn(fmt::format("> {} {}", request->method, request->target));
  const auto print = [&console](std::string_view piece) {
    return console.write(Stream::out, console.terminal(Stream::out) ? printable(piece) : std::string(piece));
  };
  const Result<Response> response = session.new_connection(long_patience).exchange(*request, print);
  if (!response) return response.error();
  if (verbose) session.output().warn(fmt::format("< {}", response->status));
  for (const auto& [name, value] : verbose ? response->headers : Headers()) {
    session.output().warn(fmt::format("< {}: {}", name, value));
  }
  print(response->body);
  return exit_success;
}

// A whole URL stands for -address and a path.
Result<int> send_raw_request(Session& session) {
  const std::string given = session.operand(0);
  const size_t scheme_end = given.find("://");
  if (scheme_end >= given.find_first_of("/?")) return send_to_path(session, given);
  const std::string scheme = to_lower(given.substr(0, scheme_end));
  if (scheme != "http" && scheme != "https")
    return invalid("a URL starts with http:// or https://; any other address goes in -address");
  const size_t path = std::min(given.find_first_of("/?", scheme_end + 3), given.size());
  Arguments arguments = session.arguments();
  arguments.set("address", given.substr(0, path));
  Session direct(arguments, session.console());
  return send_to_path(direct, given.substr(path));
}

}  // namespace

std::vector<Command> raw_request_commands() {
  return {with_session(
      send_raw_request,
      {.name = "operator api",
       .operands = "<path or URL>",
       .min_operands = 1,
       .max_operands = 1,
       .summary = "Send any request to the HTTP API",
       .description = "Sends a request with the address, token and certificates of the general options, and "
                      "prints the answer's body. Standard input, unless it is a terminal, is the request's "
                      "body.\nAs with curl, the exit code is 0 whatever the answer's status.",
       .flags = {{"X", "method", "The method. The default is POST with a body, and otherwise GET."},
                 {"H", "header", "A header, as \"Name: value\". May be repeated."},
                 {"filter", "expression", "Show only what matches."},
                 {"dryrun", "", "Print a curl command in place of sending anything."},
                 {"verbose", "",
                  "Print the request's line, and the answer's status and headers, on standard error."}},
       .examples = {"berth operator api /v1/jobs?pretty", "berth operator api -X PUT /v1/system/gc"}})};
}

}  // namespace berth::cli
