#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "dns/zone.hpp"

namespace berth::dns {

// Finds a service's instances, whatever the case of their names. `found` runs once, now or later.
using Directory = std::function<void(const std::string& namespace_, const std::string& name,
                                     std::function<void(Result<Registrations>)> found)>;

// From a query's bytes to those of its reply. It must outlive the directory's callbacks.
class NameServer {
 public:
  NameServer(Zone zone, Directory directory, Random& random)
      : zone_(std::move(zone)), directory_(std::move(directory)), random_(random) {}

  // `reply` runs once, now or later, and with nothing if the message deserves no reply.
  void serve(std::string_view message, Transport transport, std::function<void(std::string)> reply) const;

 private:
  Zone zone_;
  Directory directory_;
  Random& random_;
};

}  // namespace berth::dns
