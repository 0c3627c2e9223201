#pragma once

#include <string>
#include <string_view>

#include "base/json.hpp"
#include "cni/options.hpp"
#include "host/program.hpp"
#include "model/allocated_resources.hpp"

// The JSON of the CNI specification, versions 0.1.0 to 1.1.0. No I/O.
namespace berth::cni {

inline constexpr std::string_view interface_name = "eth0";
// Where the firewall plugin lets an operator's rules come first. Nomad's name, so that such rules carry over.
inline constexpr std::string_view admin_chain = "NOMAD-ADMIN";

struct Plugin {
  std::string type;  // The program's name.
  std::string ipam;  // That of the program to which it leaves addresses, if any.
  bool maps_ports = false;
  RawJson config;
};
BOOST_DESCRIBE_STRUCT(Plugin, (), (type, ipam, maps_ports, config))

// A network: the plugins that make it, in the order of ADD.
struct NetworkList {
  std::string name;
  std::string version;
  List<Plugin> plugins;
};
BOOST_DESCRIBE_STRUCT(NetworkList, (), (name, version, plugins))

bool is_network_name(std::string_view name);

// Takes a list, or the configuration of a single plugin.
Result<NetworkList> parse_network_list(std::string_view json);
NetworkList bridge_network(const BridgeOptions& options);

// A plugin's standard input. `previous` is the last result, or empty.
std::string plugin_input(const NetworkList& network, const Plugin& plugin, const List<PortMapping>& ports,
                         const RawJson& previous);

// CNI_ARGS.
std::string format_args(const StringMap& args);

// The addresses and name servers in the result of an ADD.
Result<AllocNetworkStatus> parse_result(const RawJson& result);

// Why a plugin failed, in its own words.
std::string plugin_problem(const host::ProgramEnd& end);

// From what a plugin prints when it is run without a command; "unknown" if that names no version.
std::string parse_plugin_version(std::string_view text);

}  // namespace berth::cni
