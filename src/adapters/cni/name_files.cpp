#include "cni/name_files.hpp"

#include <algorithm>
#include <vector>

#include "host/record_files.hpp"
#include "netaddr/network.hpp"

namespace berth::cni {
namespace {

DnsConfig read_resolv_conf(const std::string& path) {
  const Result<std::string> text = host::read_record(path);
  return text ? parse_resolv_conf(*text) : DnsConfig();
}

DnsConfig dns_of_host(bool seen_from_afar) {
  DnsConfig dns = read_resolv_conf("/etc/resolv.conf");
  if (!seen_from_afar) return dns;
  dns = without_local_servers(std::move(dns));
  // systemd-resolved lists here the servers that its stub on 127.0.0.53 asks.
  if (dns.servers.empty()) {
    dns.servers = without_local_servers(read_resolv_conf("/run/systemd/resolve/resolv.conf")).servers;
  }
  return dns;
}

// Left alone if it is right, since running tasks have this very file mounted.
Status provide(const std::string& path, const std::string& content) {
  const Result<std::string> present = host::read_record(path);
  if (present && *present == content) return {};
  return host::write_record(path, content, host::Survives::crash);
}

}  // namespace

DnsConfig parse_resolv_conf(std::string_view text) {
  DnsConfig dns;
  for (const std::string_view line : split(text, '\n')) {
    const std::string plain = replace_all(trim(line.substr(0, line.find_first_of("#;"))), "\t", " ");
    std::vector<std::string_view> words = split(plain, ' ');
    std::erase(words, "");
    if (words.size() < 2) continue;
    if (words[0] == "nameserver") dns.servers.emplace_back(words[1]);
    if (words[0] == "search" || words[0] == "domain")
      dns.searches = StringList(words.begin() + 1, words.end());
    if (words[0] == "options") dns.options.insert(dns.options.end(), words.begin() + 1, words.end());
  }
  return dns;
}

std::string format_resolv_conf(const DnsConfig& dns) {
  std::string text;
  for (const std::string& server : dns.servers) {
    text += fmt::format("nameserver {}\n", server);
  }
  if (!dns.searches.empty()) text += fmt::format("search {}\n", join(dns.searches, " "));
  if (!dns.options.empty()) text += fmt::format("options {}\n", join(dns.options, " "));
  return text;
}

std::string format_hosts(const std::string& hostname, const AllocNetworkStatus& status) {
  std::string text =
      "127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\nff02::1 ip6-allnodes\n"
      "ff02::2 ip6-allrouters\n";
  text += fmt::format("{} {}\n", status.address.empty() ? "127.0.1.1" : status.address, hostname);
  if (!status.address_ipv6.empty() && status.address_ipv6 != status.address) {
    text += fmt::format("{} {}\n", status.address_ipv6, hostname);
  }
  return text;
}

DnsConfig without_local_servers(DnsConfig dns) {
  std::erase_if(dns.servers, [](const std::string& server) {
    const Result<netaddr::Network> address = netaddr::parse_network(server);
    return !address || address->is_loopback();
  });
  return dns;
}

DnsConfig complete_dns(DnsConfig chosen, const DnsConfig& fallback) {
  for (StringList DnsConfig::* list : {&DnsConfig::servers, &DnsConfig::searches, &DnsConfig::options}) {
    if ((chosen.*list).empty()) chosen.*list = fallback.*list;
  }
  return chosen;
}

Status write_name_files(const std::string& directory, const client::NetworkRequest& request,
                        client::JoinedNetwork& joined) {
  const bool is_isolated = !joined.namespace_path.empty();
  if (request.dns) joined.status.dns = request.dns;
  joined.dns = complete_dns(joined.status.dns.value_or(DnsConfig()), dns_of_host(is_isolated));
  joined.resolv_conf = directory + "/resolv.conf";
  Status written = provide(joined.resolv_conf, format_resolv_conf(joined.dns));
  if (!written || !is_isolated) return written;
  joined.hosts_file = directory + "/hosts";
  return provide(joined.hosts_file, format_hosts(request.hostname, joined.status));
}

}  // namespace berth::cni
