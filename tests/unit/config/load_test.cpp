#include "config/load.hpp"

#include <gmock/gmock.h>

#include "config/addresses.hpp"
#include "config/show.hpp"

namespace berth::config {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr const char* both_roles =
    "data_dir = \"/data\"\nserver { enabled = true }\nclient { enabled = true }";

// The files are named a.hcl, b.hcl and so on.
Loaded load_texts(const Strings& texts, const Sources& sources = {}) {
  std::vector<File> files;
  for (const std::string& text : texts) {
    files.push_back({fmt::format("{:c}.hcl", static_cast<char>('a' + files.size())), text});
  }
  return combine(files, sources);
}

std::string report(const Loaded& loaded) {
  return render(loaded.findings.for_start());
}

netaddr::Interfaces machine() {
  return {{"lo", *netaddr::parse_network("127.0.0.1/8"), {"up", "loopback"}},
          {"eth0", *netaddr::parse_network("10.0.0.5/24"), {"up"}, true}};
}

TEST(Config, ReadsEveryFormOfTheSameThing) {
  const Strings forms = {
      R"(ports { http = 1234 } client { options { "a.b" = "true" } host_network "x" { cidr = "::/0" } })",
      R"(Ports = { "http" = "1234" } client = { options = { a.b = true } host_network { x { cidr = "::/0" } } })",
      R"({"ports": {"http": 1234}, "acl": null,
          "client": [{"options": {"a.b": true}, "host_network": [{"x": [{"cidr": "::/0"}]}]}]})",
  };
  for (const std::string& form : forms) {
    const Loaded loaded = load_texts({both_roles, form});
    ASSERT_FALSE(loaded.findings.has_errors()) << report(loaded);
    EXPECT_EQ(loaded.config.ports.http, 1234);
    EXPECT_EQ(loaded.config.client.options, (StringTable{{"a.b", "true"}}));
    EXPECT_EQ(loaded.config.client.host_network.at("x").cidr, "::/0");
  }
}

TEST(Config, MergesByNomadsRules) {
  const Loaded loaded =
      load_texts({R"(name = "first" datacenter = "one" data_dir = "/data"
          client { enabled = true servers = ["a"] meta { x = 1 y = 1 } server_join { retry_join = ["c"] } }
          consul { address = "there" ssl = true }
          plugin "raw_exec" { config { enabled = true denied_envvars = ["A"] } })",
                  R"(name = "second" datacenter = ""
          client { enabled = false servers = ["b"] meta { y = 2 } server_join { retry_join = ["d"] } }
          consul { ssl = false }
          plugin "raw_exec" { config { denied_host_uids = "0" } })"},
                 {.overrides = {{"-node", {"name"}, "third"}, {"-meta", {"client", "meta", "z.z"}, "3"}}});
  const AgentConfig& config = loaded.config;
  EXPECT_EQ(config.name, "third");
  EXPECT_EQ(config.datacenter, "one");
  EXPECT_TRUE(config.client.enabled);
  EXPECT_THAT(config.client.servers, ElementsAre("a", "b"));
  EXPECT_EQ(config.client.server_join.retry_join, Strings{"d"});
  EXPECT_EQ(config.client.meta, (StringTable{{"x", "1"}, {"y", "2"}, {"z.z", "3"}}));
  ASSERT_EQ(config.consul.size(), 1);
  EXPECT_EQ(config.consul[0].address, "there");
  EXPECT_EQ(config.consul[0].ssl, false);
  EXPECT_EQ(loaded.raw_exec.enabled, false);
  EXPECT_TRUE(loaded.raw_exec.denied_envvars.empty());
}

TEST(Config, TurnsRawExecOnInThreeWays) {
  const std::string off = R"(plugin "raw_exec" { config { enabled = false } })";
  EXPECT_EQ(load_texts({}, {.dev = true}).raw_exec.enabled, true);
  EXPECT_EQ(load_texts({off}, {.dev = true}).raw_exec.enabled, false);
  EXPECT_EQ(load_texts({R"(client { options { driver.raw_exec.enable = "1" } })"}).raw_exec.enabled, true);
  EXPECT_EQ(load_texts({R"(plugin "raw_exec" { config { enabled = true } })"}).raw_exec.enabled, true);
}

TEST(Config, WeighsEachFault) {
  using enum Gravity;
  const std::vector<std::tuple<std::string, Gravity, std::string>> cases = {
      {"client {\n  enabeld = true\n}", error,
       R"(b.hcl:2:3: unknown setting "enabeld" in client; did you mean "enabled"?)"},
      {R"(ports { http = "many" })", error, "b.hcl:1:16: ports.http: expected a whole number"},
      {"name = \"a\"\nname = \"b\"", error, "b.hcl:2:1: name is set twice"},
      {"client = true", error, "client is a block"},
      {"name { }", error, "takes a value"},
      {R"(client { servers = "a" })", error, "expected a list"},
      {R"(server { heartbeat_grace = 5 })", error, "expected a duration"},
      {R"(client { alloc_dir = "here" })", error, "b.hcl:1:10: client.alloc_dir must be an absolute path"},
      {R"(client { host_volume "v" { } })", error, "needs a path"},
      {R"(client { min_dynamic_port = 40000 })", error, "must be from 0 to 32000"},
      {R"(client { artifact { http_max_size = "1 parsec" } })", error, "expected a size"},
      {R"(log_level = "debgu")", blocks_start, R"(did you mean "debug"?)"},
      {R"(bind_addr = "{{ GetPrivatIP }}")", blocks_start, "unknown function"},
      {R"(server { job_gc_threshold = "soon" })", blocks_start, "expected a duration"},
      {R"(plugin "raw_exec" { config { enable = true } })", blocks_start, R"(did you mean "enabled"?)"},
      {R"(audit { sink "a" { format = "xml" } })", blocks_start, "audit.sink.a.format"},
      {"tls { rpc = true }", blocks_start, "tls.rpc needs cert_file and key_file"},
      {R"(tls { tls_min_version = "1.3" })", blocks_start, "must be one of tls10"},
      {R"(tls { tls_min_version = "tls11" })", warning, "nothing older than TLS 1.2"},
      {R"(limits { rpc_handshake_timeout = "-1s" })", blocks_start, "must not be negative"},
      {R"(telemetry { prefix_filter = ["nomad"] })", blocks_start, "must start with + or -"},
      {R"(telemetry { statsd_address = "a:1" })", warning, "pushes its metrics nowhere"},
      {R"(syslog_facility = "local9")", blocks_start, "must be a facility"},
      {"server { bootstrap_expect = 4 }", warning, "an even number"},
      {"server { bootstrap_expect = 99 }", blocks_start, "from 0 to 15"},
      {R"(server { server_join { retry_join = ["provider=aws"] } })", warning, "no cloud auto-join"},
      {R"(consul { adress = "x" })", warning, R"(did you mean "address"?)"},
      {R"(plugin "exec2" { config { a { b = 1 } } })", warning, "ignoring plugin.exec2"},
      {R"(client { options { "docker.volume.enabled" = true } })", warning, "docker.volumes.enabled"},
      {R"(servers = ["a"] consul { ssl = "" })", warning, "belongs in the client block"},
      {"client { no_host_uuid = false }", warning, "always random"},
  };
  for (const auto& [text, gravity, wanted] : cases) {
    const Loaded loaded = load_texts({both_roles, text});
    EXPECT_THAT(report(loaded), HasSubstr(wanted)) << text;
    EXPECT_EQ(has_errors(loaded.findings.for_validation()), gravity == error) << text;
    EXPECT_EQ(has_errors(loaded.findings.for_start()), gravity != warning) << text;
  }
}

TEST(Config, ReportsTheFaultsOfEveryFileAndFlag) {
  const Loaded loaded =
      load_texts({"nmae = 1\nports { htp = 1 }", "client {"},
                 {.overrides = {{"-bootstrap-expect", {"server", "bootstrap_expect"}, "x"}}});
  for (const char* place : {"a.hcl:1:1: ", "a.hcl:2:9: ", "b.hcl:1:", "-bootstrap-expect: "}) {
    EXPECT_THAT(report(loaded), HasSubstr(place));
  }
  EXPECT_THAT(report(load_texts({"name = \"x\""})), HasSubstr("neither a server nor a client"));
  EXPECT_THAT(report(load_texts({"server { enabled = true }"})), HasSubstr("data_dir is not set"));
}

TEST(Config, IsQuietAboutWhatIsOff) {
  EXPECT_EQ(report(load_texts({both_roles, "consul { auto_advertise = false } acl { enabled = false }"})),
            "");
}

TEST(Config, ShowsNoSecret) {
  const Strings texts = {
      R"(consul { token = "hunter2" auth = "me:hunter2" } vault { tokne = "hunter2" })",
      "consul { address = \"http://me:hunter2@there\" }\nvault { token = \"hunter2\" }",
      R"({"acl": {"replication_token": "hunter2"}, "server": {"encrypt": "hunter2+"}})",
      R"(client { server_join { retry_join = ["a", "provider=aws secret_access_key=hunter2"] } })",
      R"(client { options { "consul.token" = "hunter2" } } keyring "transit" { token = "hunter2" })",
      R"(plugin "other" { config { password = "hunter2" } } server { encrypt = "hunter2!" })",
      R"(consul { token = "hunter2)",
  };
  for (const std::string& text : texts) {
    Loaded loaded = load_texts({both_roles, text});
    EXPECT_THAT(report(loaded), testing::AllOf(HasSubstr("*******"), Not(HasSubstr("hunter2"))));
    EXPECT_THAT(to_public_json(loaded, resolve_addresses(loaded.config, machine(), loaded.findings)),
                Not(HasSubstr("hunter2")));
  }
}

TEST(Addresses, Resolve) {
  // The HTTP listeners, the advertised HTTP and RPC addresses, and the servers.
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "0.0.0.0:4646 | 10.0.0.5:4646 10.0.0.5:4647 |"},
      {R"(bind_addr = "::1" ports { rpc = 7 })", "[::1]:4646 | [::1]:4646 [::1]:7 |"},
      {R"(addresses { http = "127.0.0.1 {{ GetPrivateIP }}" } advertise { rpc = "nat.example:1" })",
       "127.0.0.1:4646 10.0.0.5:4646 | 10.0.0.5:4646 nat.example:1 |"},
      {R"(advertise { http = "{{ GetInterfaceIP \"eth0\" }}:80" }
          client { servers = ["a", "[fd00::1]", "{{ GetPrivateIP }}:9", "a:4647"] })",
       "0.0.0.0:4646 | 10.0.0.5:80 10.0.0.5:4647 | a:4647 [fd00::1]:4647 10.0.0.5:9"},
  };
  for (const auto& [text, wanted] : cases) {
    Loaded loaded = load_texts({both_roles, text});
    const ResolvedAddresses resolved = resolve_addresses(loaded.config, machine(), loaded.findings);
    std::string summary;
    for (const Endpoint& endpoint : resolved.http) {
      summary += to_string(endpoint) + " ";
    }
    summary +=
        fmt::format("| {} {} |", to_string(resolved.advertised_http), to_string(resolved.advertised_rpc));
    for (const std::string& server : resolved.servers) {
      summary += " " + server;
    }
    EXPECT_EQ(summary, wanted);
    EXPECT_FALSE(loaded.findings.has_errors()) << report(loaded);
  }
}

TEST(Addresses, DnsIsOffUntilAskedForAndThenOnLoopback) {
  const auto listeners = [](const std::string& text) {
    Loaded loaded = load_texts({both_roles, text});
    return resolve_addresses(loaded.config, machine(), loaded.findings).dns;
  };
  EXPECT_THAT(listeners(""), ElementsAre());
  EXPECT_THAT(listeners("dns { enabled = true }"), ElementsAre(Endpoint{"127.0.0.1", 4653}));
  EXPECT_THAT(listeners(R"(dns { enabled = true port = 53 address = "::1 {{ GetPrivateIP }}" })"),
              ElementsAre(Endpoint{"::1", 53}, Endpoint{"10.0.0.5", 53}));
  for (const std::string wrong : {"port = 65536", R"(domain = "a..b")", R"(ttl = "500ms")"}) {
    const Loaded loaded = load_texts({both_roles, "dns { " + wrong + " }"});
    EXPECT_THAT(report(loaded), HasSubstr("dns." + wrong.substr(0, wrong.find(' '))));
  }
}

TEST(Addresses, NameWhatDoesNotFitTheMachine) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"(bind_addr = "{{ GetPublicIP }}")",
       "matches nothing on this machine; this machine has lo 127.0.0.1"},
      {R"(bind_addr = "10.0.0.5 127.0.0.1")", "one value is needed"},
      {R"(bind_addr = "10.0.0.5:4646")", "ports block"},
      {R"(advertise { http = "{{ GetPublicIP }}:4646" })", "has no host"},
      {R"(client { servers = ["a:99999"] })", "from 1 to 65535"},
      {R"(client { servers = ["http://a:4647"] })", "host or host:port"},
  };
  for (const auto& [text, wanted] : cases) {
    Loaded loaded = load_texts({both_roles, text});
    resolve_addresses(loaded.config, machine(), loaded.findings);
    EXPECT_THAT(report(loaded), HasSubstr(wanted));
    EXPECT_TRUE(loaded.findings.has_errors()) << text;
  }
}

}  // namespace
}  // namespace berth::config
