#include "netaddr/template.hpp"

#include <gmock/gmock.h>

#include "base/random.hpp"

namespace berth::netaddr {
namespace {

Interfaces machine() {
  const auto at = [](const char* name, const char* cidr, std::vector<std::string> flags,
                     bool routed = false) {
    return Interface{name, *parse_network(cidr), std::move(flags), routed};
  };
  return {at("lo", "127.0.0.1/8", {"up", "loopback"}),
          at("docker0", "172.17.0.1/16", {"up"}),
          at("eth0", "fe80::1/64", {"up"}, true),
          at("eth0", "fd00::5/64", {"up"}, true),
          at("eth0", "192.168.1.5/24", {"up", "broadcast"}, true),
          at("eth1", "93.184.216.34/28", {"up"}),
          at("eth2", "10.0.0.9/8", {})};
}

TEST(AddressTemplate, CannotGrowWithoutBound) {
  std::string text = R"({{ $a := "x" }})";
  for (int round = 0; round < 40; ++round) {
    text += R"({{ $a := GetAllInterfaces | join "name" $a }})";
  }
  EXPECT_NE(expand(text, machine()).error().message.find("limit of 32768 bytes"), std::string::npos);
}

TEST(AddressTemplate, Expands) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"10.1.1.1:80", "10.1.1.1:80"},
      {"{{ GetPrivateIP }}:4646", "192.168.1.5:4646"},
      {"{{GetPublicIP}}", "93.184.216.34"},
      {"{{ GetPrivateIPs }}", "192.168.1.5 fd00::5 172.17.0.1"},
      {R"({{GetInterfaceIP "eth0"}})", "192.168.1.5"},
      {"{{ GetInterfaceIP `^dock` }}", "172.17.0.1"},
      {R"({{ GetInterfaceIP "wlan0" }})", ""},
      {R"({{ GetDefaultInterfaces | attr "name" }})", "eth0"},
      {R"({{ GetPrivateInterfaces | include "network" "172.16.0.0/12" | attr "address" }})", "172.17.0.1"},
      {R"({{ GetAllInterfaces | include "flags" "loopback|up" | attr "address" }})", "127.0.0.1"},
      {R"({{ GetAllInterfaces | include "flag" "down" | attr "string" }})", "10.0.0.9/8"},
      {R"({{ GetAllInterfaces | exclude "type" "IPv4" | sort "-address" | join "address" "," }})",
       "fe80::1,fd00::5"},
      {R"({{ GetAllInterfaces | include "rfc" "1918" | sort "size,name" | join "name" " " }})",
       "eth2 docker0 eth0"},
      {R"({{ GetAllInterfaces | unique "name" | offset 1 | limit 2 | join "name" " " }})", "docker0 eth0"},
      {R"({{ GetAllInterfaces | offset -1 | attr "netmask" }})", "255.0.0.0"},
      {R"({{ GetPublicInterfaces | math "network" "+1" | attr "address" }})", "93.184.216.33"},
      {R"({{ GetPublicInterfaces | math "network" "-1" | attr "address" }})", "93.184.216.47"},
      {R"({{ GetPublicInterfaces | math "address" "-35" | attr "address" }})", "93.184.215.255"},
      {R"({{ GetPublicInterfaces | math "mask" "16" | attr "string" }})", "93.184.0.0/16"},
      {R"({{ attr "name" (GetPublicInterfaces | limit 1) }})", "eth1"},
      {R"( {{- $all := GetAllInterfaces | limit 2 -}} {{ range $all }}<{{ attr "name" . }}>{{ end }})",
       "<lo><docker0>"},
      {R"({{ with GetInterfaceIP "tun" }}{{ . }}{{ else }}{{ GetPublicIP }}{{ end }})", "93.184.216.34"},
  };
  for (const auto& [text, wanted] : cases) {
    const Result<std::string> result = expand(text, machine());
    EXPECT_EQ(result ? *result : result.error().message, wanted) << text;
  }
}

TEST(AddressTemplate, NamesEachFaultEvenWithNoInterfaces) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"{{ GetPrivateIP", "without }}"},
      {"{{ GetPrivatIP }}", R"(did you mean "GetPrivateIP"?)"},
      {"{{ GetInterfaceIP }}", "takes 1 argument"},
      {R"({{ GetInterfaceIP "eth0 }})", "not closed"},
      {R"({{ GetInterfaceIP "(" }})", "not a regular expression"},
      {"{{ GetAllInterfaces }}", "list of interfaces"},
      {R"({{ GetAllInterfaces | attr "adress" }})", R"(did you mean "address"?)"},
      {R"({{ GetAllInterfaces | include "network" "10.0.0.0/33" }})", "not an IP address"},
      {"{{ with GetPrivateIP }}{{ Nonsense }}{{ end }}", "unknown function"},
      {"{{ if GetPrivateIP }}", "if without end"},
      {"{{ end }}", "out of place"},
      {"{{ " + std::string(1000, '(') + " }}", "too complex"},
      {std::string(max_template_bytes + 1, 'x'), "at most"},
  };
  for (const auto& [text, wanted] : cases) {
    const Result<std::string> result = expand(text, {});
    EXPECT_THAT(result ? *result : result.error().message, testing::HasSubstr(wanted)) << text;
  }
}

TEST(AddressTemplate, AnswersAnyJumbleOfItsWords) {
  const std::vector<std::string> words = {
      "{{", "}}",   "{{- ",  "-}}",  "|",   "(",    ")",     "\"name\"",
      "\"", "$x",   ":=",    ".",    "end", "else", "range", "GetAllInterfaces",
      "-1", "attr", "limit", "with", "}",   ":",    "\\",    "GetPrivateIP"};
  SeededRandom random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string text = "{{";
    for (uint64_t left = random.below(10); left > 0; --left) {
      text += " " + words[random.below(words.size())];
    }
    const Result<std::string> result = expand(text + " }}", machine());
    EXPECT_TRUE(result || !result.error().message.empty()) << text;
  }
}

}  // namespace
}  // namespace berth::netaddr
