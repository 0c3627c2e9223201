#pragma once

#include <string>
#include <string_view>

#include "client/networks.hpp"

// The /etc/hosts and /etc/resolv.conf that an allocation's tasks see.
namespace berth::cni {

DnsConfig parse_resolv_conf(std::string_view text);
std::string format_resolv_conf(const DnsConfig& dns);
std::string format_hosts(const std::string& hostname, const AllocNetworkStatus& status);

// Drops the servers on the host's loopback interface, which another namespace cannot reach.
DnsConfig without_local_servers(DnsConfig dns);

// Each list that `chosen` leaves empty is taken from `fallback`.
DnsConfig complete_dns(DnsConfig chosen, const DnsConfig& fallback);

// Writes them in `directory`, and fills in `joined`. It blocks.
Status write_name_files(const std::string& directory, const client::NetworkRequest& request,
                        client::JoinedNetwork& joined);

}  // namespace berth::cni
