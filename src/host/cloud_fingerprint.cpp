#include "host/cloud_fingerprint.hpp"

#include <algorithm>
#include <vector>

#include "base/json.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "host/machine.hpp"

namespace berth::host {
namespace {

enum class Scope { shared, unique };
using enum Scope;

// One conversation with a metadata service.
class Metadata {
 public:
  Metadata(const CloudProbe& probe, std::string base_url, std::string_view platform, Node& node)
      : probe_(probe), base_url_(std::move(base_url)), platform_(platform), node_(node) {}

  void add_header(const std::string& name, std::string value) { headers_[name] = std::move(value); }

  // "" if the service refuses or fails.
  std::string put(const std::string& target, Headers headers) const {
    const Result<Response> reply = probe_.fetch(base_url_, {"PUT", target, std::move(headers)});
    return reply && reply->status == 200 ? reply->body : "";
  }

  // "" if there is no such item. Once the service has failed to answer, it is asked no more.
  std::string get(const std::string& target) {
    if (failed_) return "";
    const Result<Response> reply = probe_.fetch(base_url_, {"GET", target, headers_});
    if (!reply) {
      failed_ = true;
      log::warn("the {} metadata service does not answer, so platform attributes are missing: {}", platform_,
                reply.error().message);
    }
    return reply && reply->status == 200 ? std::string(trim(reply->body)) : "";
  }

  // Empty if the item is not JSON of that shape.
  template <class T>
  T get_json(const std::string& target) {
    Result<T> parsed = from_json<T>(get(target));
    return parsed ? std::move(*parsed) : T();
  }

  std::string set(Scope scope, std::string_view name, std::string value) {
    const std::string key =
        fmt::format("{}platform.{}.{}", scope == unique ? "unique." : "", platform_, name);
    if (!value.empty()) node_.attributes[key] = value;
    return value;
  }

  // An operator marks a tag as the instance's own by starting its name with "unique.".
  void set_tag(std::string_view group, std::string_view name, std::string value) {
    constexpr std::string_view mark = "unique.";
    const bool marked = name.starts_with(mark);
    set(marked ? unique : shared, fmt::format("{}.{}", group, name.substr(marked ? mark.size() : 0)),
        std::move(value));
  }

  void link(const std::string& name, const std::string& id) {
    if (!id.empty()) node_.links[name] = id;
  }

 private:
  const CloudProbe& probe_;
  std::string base_url_;
  std::string_view platform_;
  Node& node_;
  Headers headers_;
  bool failed_ = false;
};

std::string last_segment(std::string_view path) {
  return std::string(split(path, '/').back());
}

void ask_aws(Metadata& service) {
  // Without a token, an instance that allows the first version of the service still answers.
  const std::string token = service.put("/api/token", {{"x-aws-ec2-metadata-token-ttl-seconds", "60"}});
  if (!token.empty()) service.add_header("x-aws-ec2-metadata-token", std::string(trim(token)));
  const auto copy = [&](Scope scope, const std::string& item) {
    return service.set(scope, replace_all(item, "/", "."), service.get("/meta-data/" + item));
  };
  for (const char* item : {"ami-id", "instance-life-cycle", "instance-type"}) {
    copy(shared, item);
  }
  for (const char* item :
       {"hostname", "local-hostname", "local-ipv4", "mac", "public-hostname", "public-ipv4"}) {
    copy(unique, item);
  }
  const std::string zone = copy(shared, "placement/availability-zone");
  const std::string id = copy(unique, "instance-id");
  if (!id.empty()) service.link("aws.ec2", zone + "." + id);
}

struct GceAccess {
  std::string external_ip;
};
BOOST_DESCRIBE_STRUCT(GceAccess, (), (external_ip))

struct GceInterface {
  std::string network;
  std::string ip;
  std::vector<GceAccess> access_configs;
};
BOOST_DESCRIBE_STRUCT(GceInterface, (), (network, ip, access_configs))

void ask_gce(Metadata& service) {
  service.add_header("metadata-flavor", "Google");
  service.link("gce", service.set(unique, "id", service.get("/id")));
  service.set(unique, "hostname", service.get("/hostname"));
  for (const std::string item : {"cpu-platform", "scheduling/automatic-restart",
                                 "scheduling/on-host-maintenance", "scheduling/preemptible"}) {
    service.set(shared, replace_all(item, "/", "."), service.get("/" + item));
  }
  service.set(shared, "machine-type", last_segment(service.get("/machine-type")));
  service.set(shared, "zone", last_segment(service.get("/zone")));
  for (const auto& one : service.get_json<std::vector<GceInterface>>("/network-interfaces/?recursive=true")) {
    const std::string network = "network." + last_segment(one.network);
    service.set(shared, network, "true");
    service.set(unique, network + ".ip", one.ip);
    for (size_t i = 0; i < one.access_configs.size(); ++i) {
      service.set(unique, fmt::format("{}.external-ip.{}", network, i), one.access_configs[i].external_ip);
    }
  }
  for (const std::string& tag : service.get_json<StringList>("/tags")) {
    service.set_tag("tag", tag, "true");
  }
  for (const auto& [name, value] : service.get_json<StringMap>("/attributes/?recursive=true")) {
    service.set_tag("attr", name, std::string(trim(value)));
  }
}

struct AzureTag {
  std::string name;
  std::string value;
};
BOOST_DESCRIBE_STRUCT(AzureTag, (), (name, value))

void ask_azure(Metadata& service) {
  service.add_header("metadata", "true");
  const std::string version = "?api-version=2019-06-04";
  const auto copy = [&](Scope scope, std::string_view name, const std::string& item) {
    return service.set(scope, name, service.get(item + version + "&format=text"));
  };
  service.link("azure", copy(unique, "id", "/compute/vmId"));
  copy(unique, "name", "/compute/name");
  copy(shared, "location", "/compute/location");
  copy(shared, "resource-group", "/compute/resourceGroupName");
  copy(shared, "scale-set", "/compute/vmScaleSetName");
  copy(shared, "vm-size", "/compute/vmSize");
  copy(shared, "zone", "/compute/zone");
  copy(unique, "mac", "/network/interface/0/macAddress");
  for (const std::string family : {"ipv4", "ipv6"}) {
    const std::string address = "/network/interface/0/" + family + "/ipAddress/0/";
    copy(unique, "local-" + family, address + "privateIpAddress");
    copy(unique, "public-" + family, address + "publicIpAddress");
  }
  for (const auto& tag :
       service.get_json<std::vector<AzureTag>>("/compute/tagsList" + version + "&format=json")) {
    service.set_tag("tag", tag.name, tag.value);
  }
}

void ask_digitalocean(Metadata& service) {
  service.link("digitalocean", service.set(unique, "id", service.get("/id")));
  service.set(unique, "hostname", service.get("/hostname"));
  service.set(shared, "region", service.get("/region"));
  service.set(unique, "mac", service.get("/interfaces/public/0/mac"));
  for (const char* reach : {"private", "public"}) {
    for (const char* family : {"ipv4", "ipv6"}) {
      service.set(unique, fmt::format("{}-{}", reach, family),
                  service.get(fmt::format("/interfaces/{}/0/{}/address", reach, family)));
    }
  }
}

struct Cloud {
  std::string_view platform;
  std::string_view dmi_files;  // Separated by spaces; one of them must contain `dmi_text`.
  std::string_view dmi_text;
  std::string_view url_variable;
  std::string_view url;
  void (*ask)(Metadata&);
};

// Azure is told by its asset tag, since any Hyper-V guest has Microsoft as its vendor.
constexpr Cloud clouds[] = {
    {"aws", "sys_vendor bios_vendor bios_version", "amazon", "AWS_ENV_URL", "http://169.254.169.254/latest",
     ask_aws},
    {"gce", "product_name", "google compute engine", "GCE_ENV_URL",
     "http://169.254.169.254/computeMetadata/v1/instance", ask_gce},
    {"azure", "chassis_asset_tag", "7783-7084-3265-9085-8269-3286-77", "AZURE_ENV_URL",
     "http://169.254.169.254/metadata/instance", ask_azure},
    {"digitalocean", "sys_vendor", "digitalocean", "DO_ENV_URL", "http://169.254.169.254/metadata/v1",
     ask_digitalocean},
};

bool is_named_in(const std::string& dmi_directory, const Cloud& cloud) {
  return std::ranges::any_of(split(cloud.dmi_files, ' '), [&](std::string_view file) {
    return to_lower(read_fact(fmt::format("{}/{}", dmi_directory, file))).find(cloud.dmi_text) !=
           std::string::npos;
  });
}

std::string base_url_of(const Cloud& cloud, const StringMap& environment) {
  const auto chosen = environment.find(cloud.url_variable);
  std::string url(chosen != environment.end() && !chosen->second.empty() ? chosen->second : cloud.url);
  if (url.ends_with('/')) url.pop_back();
  return url;
}

}  // namespace

void fingerprint_cloud(const CloudProbe& probe, const NameFilter& filter, Node& node) {
  for (const Cloud& cloud : clouds) {
    if (!filter.permits(fmt::format("env_{}", cloud.platform)) || !is_named_in(probe.dmi_directory, cloud))
      continue;
    Metadata service(probe, base_url_of(cloud, probe.environment), cloud.platform, node);
    return cloud.ask(service);
  }
}

}  // namespace berth::host
