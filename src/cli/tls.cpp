#include <cerrno>

#include <fcntl.h>
#include <unistd.h>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/local_files.hpp"
#include "cli/output.hpp"
#include "net/certificates.hpp"
#include "runtime/descriptor.hpp"

namespace berth::cli {
namespace {

constexpr size_t max_pem_bytes = size_t{1} << 20;
constexpr int64_t most_days = 36'500;

// The flag for each part of a CA's name.
constexpr std::pair<std::string_view, std::string_view> subject_flags[] = {{"country", "C"},
                                                                           {"province", "ST"},
                                                                           {"locality", "L"},
                                                                           {"street-address", "street"},
                                                                           {"postal-code", "postalCode"},
                                                                           {"organization", "O"},
                                                                           {"organizational-unit", "OU"}};

Result<net::Validity> validity_of(const Arguments& arguments, int64_t usual_days) {
  const Result<std::optional<int64_t>> given = arguments.integer("days", 1);
  if (!given) return given.error();
  const int64_t days = given->value_or(usual_days);
  if (days > most_days) return invalid("-days must be at most {}", most_days);
  return net::Validity{std::chrono::system_clock::now(), days * 24h};
}

// It becomes part of a file's name.
Result<std::string> name_part(const Arguments& arguments, std::string_view flag, std::string_view otherwise) {
  std::string text = arguments.text(flag, otherwise);
  if (text.empty() || text.find('/') != std::string::npos) {
    return invalid("-{} must be a name, not {}", flag, quote(text));
  }
  return text;
}

// Nobody else can read it at any moment.
Status create_key_file(const std::string& path, std::string_view key) {
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file && errno == EEXIST) return invalid("{} exists already; move it away first", quote(path));
  if (!file) return failure("cannot create {}: {}", quote(path), errno_text());
  if (::write(file.get(), key.data(), key.size()) == std::ssize(key)) return {};
  const Error error = failure("cannot write {}: {}", quote(path), errno_text());
  ::unlink(path.c_str());
  return error;
}

// Both files or neither.
Result<int> save_pair(const Result<net::KeyedCertificate>& made, const std::string& stem,
                      std::string_view noun, Output& output) {
  if (!made) return made.error();
  const std::string key_path = stem + "-key.pem";
  if (const Status saved = create_key_file(key_path, made->key); !saved) return saved.error();
  if (const Status saved = create_local_file(stem + ".pem", made->certificate); !saved) {
    ::unlink(key_path.c_str());
    return saved.error();
  }
  output.say(
      fmt::format("==> Wrote the {} certificate to {}.pem\n==> Wrote its key to {}", noun, stem, key_path));
  return exit_success;
}

Result<int> create_ca(const Arguments& arguments, Console& console) {
  const Result<net::Validity> validity = validity_of(arguments, 1825);
  if (!validity) return validity.error();
  const Result<std::string> domain = name_part(arguments, "domain", "nomad");
  if (!domain) return domain.error();
  net::AuthoritySpec spec{.common_name = arguments.text("common-name"), .validity = *validity};
  for (const auto& [flag, field] : subject_flags) {
    if (!arguments.text(flag).empty()) spec.subject.emplace_back(field, arguments.text(flag));
  }
  if (arguments.on("name-constraint")) {
    spec.permitted_domains = arguments.all("additional-domain");
    spec.permitted_domains.insert(spec.permitted_domains.begin(), {*domain, "localhost"});
    // Agents know each other by names in this one, whatever -domain says.
    if (*domain != "nomad") spec.permitted_domains.emplace_back("nomad");
  } else if (arguments.given("additional-domain")) {
    return invalid("-additional-domain needs -name-constraint");
  }
  Output output(console, arguments);
  return save_pair(net::create_authority(spec), *domain + "-agent-ca", "CA", output);
}

Result<std::string> chosen_role(const Arguments& arguments) {
  std::vector<std::string> roles;
  for (const char* role : {"server", "client", "cli"}) {
    if (arguments.on(role)) roles.emplace_back(role);
  }
  if (roles.size() != 1) return invalid("give exactly one of -server, -client and -cli");
  return roles.front();
}

Result<net::KeyedCertificate> read_authority(const Arguments& arguments, const std::string& domain) {
  const auto read = [&](std::string_view flag, std::string_view usual) -> Result<std::string> {
    const std::string path = replace_all(arguments.text(flag, usual), "#DOMAIN#", domain);
    Result<std::string> text = read_local_file(path, max_pem_bytes);
    if (text || arguments.given(flag)) return text;
    return invalid("{}; run \"berth tls ca create\" first, or use -{}", text.error().message, flag);
  };
  const Result<std::string> certificate = read("ca", "#DOMAIN#-agent-ca.pem");
  if (!certificate) return certificate.error();
  const Result<std::string> key = read("key", "#DOMAIN#-agent-ca-key.pem");
  if (!key) return key.error();
  return net::KeyedCertificate{*certificate, *key};
}

Result<int> create_certificate(const Arguments& arguments, Console& console) {
  const Result<std::string> role = chosen_role(arguments);
  if (!role) return role.error();
  const Result<net::Validity> validity = validity_of(arguments, 365);
  if (!validity) return validity.error();
  const Result<std::string> domain = name_part(arguments, "domain", "nomad");
  const Result<std::string> region = name_part(arguments, "region", "global");
  if (!domain || !region) return domain ? region.error() : domain.error();
  const Result<net::KeyedCertificate> authority = read_authority(arguments, *domain);
  if (!authority) return authority.error();

  net::CertificateSpec spec{arguments.all("additional-dnsname"), arguments.all("additional-ipaddress"),
                            *validity};
  spec.dns_names.insert(spec.dns_names.begin(),
                        {fmt::format("{}.{}.{}", *role, *region, *domain), "localhost"});
  if (*role != "cli") spec.ip_addresses.emplace_back("127.0.0.1");
  Output output(console, arguments);
  Result<int> code = save_pair(net::issue_certificate(spec, *authority),
                               fmt::format("{}-{}-{}", *region, *role, *domain), *role, output);
  if (code && *role == "server") {
    output.warn("Whoever holds this key can act as the cluster's server. Put it on servers only.");
  }
  return code;
}

Result<int> describe_certificate(bool is_ca, const Arguments& arguments, Console& console) {
  const std::string& path = arguments.positional().front();
  const Result<std::string> text = read_local_file(path, max_pem_bytes);
  if (!text) return text.error();
  const Result<net::CertificateFacts> facts = net::inspect_certificate(*text);
  if (!facts) return facts.error().within(quote(path));
  const auto list = [](const std::vector<std::string>& items) { return "[" + join(items, " ") + "]"; };
  std::vector<Row> rows = {{"Serial Number", facts->serial},
                           {"Issuer CN", facts->issuer},
                           {"Common Name", facts->subject},
                           {"Expiry Date", format_time(facts->expires)}};
  if (is_ca) {
    rows.push_back({"Permitted DNS Domains", list(facts->permitted_domains)});
  } else {
    rows.push_back({"DNS Names", list(facts->dns_names)});
    rows.push_back({"IP Addresses", list(facts->ip_addresses)});
  }
  Output(console, arguments).say(table(rows));
  return exit_success;
}

}  // namespace

std::vector<Command> tls_commands() {
  return {
      {.name = "tls ca create",
       .summary = "Make a certificate authority for a cluster",
       .description =
           "Writes nomad-agent-ca.pem and its key to the working directory. It overwrites nothing. "
           "Every agent needs the certificate, and none needs the key.",
       .flags = {{"days", "number", "How long it is valid. Default: 1825."},
                 {"domain", "name", "The start of the files' names, and the domain for -name-constraint."},
                 {"name-constraint", "", "Let it sign only for its domain, nomad and localhost."},
                 {"additional-domain", "name", "One more domain for -name-constraint. May be repeated."},
                 {"common-name", "text", "Its name. Default: Berth Agent CA and a serial number."},
                 {"country", "code", "Two letters, for its subject."},
                 {"province", "text", "For its subject."},
                 {"locality", "text", "For its subject."},
                 {"street-address", "text", "For its subject."},
                 {"postal-code", "text", "For its subject."},
                 {"organization", "text", "For its subject."},
                 {"organizational-unit", "text", "For its subject."}},
       .examples = {"berth tls ca create", "berth tls ca create -name-constraint -days 3650"},
       .action = create_ca},
      {.name = "tls ca info",
       .operands = "<file>",
       .min_operands = 1,
       .max_operands = 1,
       .summary = "Show a certificate authority",
       .description = "Prints its name, when it expires, and the domains that it is limited to.",
       .examples = {"berth tls ca info nomad-agent-ca.pem"},
       .action = std::bind_front(describe_certificate, true)},
      {.name = "tls cert create",
       .summary = "Make a certificate for a server, a client or the command line",
       .description =
           "Writes REGION-ROLE-nomad.pem and its key to the working directory, for the names "
           "ROLE.REGION.nomad and localhost. An agent's is also for 127.0.0.1. It overwrites nothing.",
       .flags = {{"server", "", "For a server, or an agent that is both server and client."},
                 {"client", "", "For a client."},
                 {"cli", "", "For the command line and other callers of the API."},
                 {"region", "name", "The cluster's region. Default: global."},
                 {"domain", "name", "The end of its name. Agents accept only the default, nomad."},
                 {"additional-dnsname", "name", "One more name. May be repeated."},
                 {"additional-ipaddress", "address", "One more IP address. May be repeated."},
                 {"days", "number", "How long it is valid. Default: 365."},
                 {"ca", "path", "The CA's certificate. Default: DOMAIN-agent-ca.pem."},
                 {"key", "path", "The CA's key. Default: DOMAIN-agent-ca-key.pem."}},
       .examples = {"berth tls cert create -server -additional-ipaddress 10.0.0.5",
                    "berth tls cert create -cli"},
       .action = create_certificate},
      {.name = "tls cert info",
       .operands = "<file>",
       .min_operands = 1,
       .max_operands = 1,
       .summary = "Show a certificate",
       .description = "Prints who signed it, when it expires, and the names and addresses that it is for.",
       .examples = {"berth tls cert info global-server-nomad.pem"},
       .action = std::bind_front(describe_certificate, false)},
  };
}

}  // namespace berth::cli
