#include "jobspec/volume_file.hpp"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "base/byte_size.hpp"
#include "base/suggest.hpp"
#include "hcl/hcl1.hpp"
#include "model/csi_volume_rules.hpp"

namespace berth::jobspec {
namespace {

// Hands out the constants and blocks of one body by name, and in the end reports what nobody asked for.
class Reader {
 public:
  Reader(const hcl::Body& body, Diagnostics& diagnostics) : body_(body), diagnostics_(diagnostics) {}

  // Returns the argument, if it is there.
  const hcl::Attribute* text(std::string_view name, std::string& field) {
    const hcl::Attribute* attribute = take(name);
    if (attribute != nullptr) read(*attribute, field);
    return attribute;
  }

  void bytes(std::string_view name, int64_t& field) {
    std::string written;
    const hcl::Attribute* attribute = text(name, written);
    if (written.empty()) return;
    const std::optional<int64_t> size = parse_bytes(written);
    field = size.value_or(0);
    if (size) return;
    error(attribute->expression->range,
          fmt::format(R"({}: expected a size such as "500MB" or "2GiB", got {})", name, quote(written)));
  }

  void texts(std::string_view name, StringList& field) {
    const hcl::Attribute* attribute = take(name);
    const hcl::Value value = attribute != nullptr ? value_of(*attribute) : hcl::Value();
    if (value.is_null()) return;
    const auto is_text = [](const hcl::Value& item) { return !item.is_null() && hcl::to_text(item).ok(); };
    if (!value.is_sequence() || !std::ranges::all_of(value.items(), is_text)) {
      return error(attribute->expression->range, fmt::format("{}: expected a list of strings", name));
    }
    field.written = true;
    for (const hcl::Value& item : value.items()) {
      field.push_back(*hcl::to_text(item));
    }
  }

  void entries(std::string_view name, StringMap& field) {
    blocks(name, [&](Reader& block) { block.all_text(field); });
  }

  void blocks(std::string_view name, const std::function<void(Reader&)>& visit) {
    block_names_.push_back(name);
    for (const hcl::Block& block : body_.blocks) {
      if (block.type != name) continue;
      if (!block.labels.empty()) error(block.type_range, fmt::format("a {} block takes no label", name));
      Reader inner(block.body, diagnostics_);
      visit(inner);
      inner.report_unknown();
    }
  }

  void report_unknown() {
    for (const hcl::Attribute& attribute : body_.attributes) {
      if (std::ranges::count(names_, attribute.name) > 0) continue;
      const bool is_block = std::ranges::count(block_names_, attribute.name) > 0;
      if (is_block && is_empty(attribute)) continue;
      error(attribute.name_range, "unknown argument " + quote(attribute.name),
            is_block ? "write it as a block" : did_you_mean(attribute.name, names_));
    }
    for (const hcl::Block& block : body_.blocks) {
      if (std::ranges::count(block_names_, block.type) > 0) continue;
      error(block.type_range, "unknown block " + quote(block.type), did_you_mean(block.type, block_names_));
    }
  }

  void error(const hcl::Range& where, std::string problem, std::string hint = "") {
    hcl::report(diagnostics_, hcl::error_at(where, std::move(problem), std::move(hint)));
  }

 private:
  static hcl::Value value_of(const hcl::Attribute& attribute) {
    return hcl::constant_value(*attribute.expression).value_or(hcl::Value());
  }

  // How JSON says that there are no such blocks.
  static bool is_empty(const hcl::Attribute& attribute) {
    const hcl::Value value = value_of(attribute);
    return value.is_null() || (value.is_sequence() && value.items().empty());
  }

  const hcl::Attribute* take(std::string_view name) {
    names_.push_back(name);
    const hcl::Attribute* found = nullptr;
    for (const hcl::Attribute& attribute : body_.attributes) {
      if (attribute.name != name) continue;
      if (found != nullptr) error(attribute.name_range, fmt::format("{} is set twice", quote(name)));
      found = &attribute;
    }
    return found;
  }

  void all_text(StringMap& entries) {
    for (const hcl::Attribute& attribute : body_.attributes) {
      names_.push_back(attribute.name);
      read(attribute, entries[attribute.name]);
    }
  }

  void read(const hcl::Attribute& attribute, std::string& field) {
    const hcl::Value value = value_of(attribute);
    if (value.is_null()) return;
    const Result<std::string> text = hcl::to_text(value);
    if (!text) return error(attribute.expression->range, text.error().within(attribute.name).message);
    field = *text;
  }

  const hcl::Body& body_;
  Diagnostics& diagnostics_;
  std::vector<std::string_view> names_;
  std::vector<std::string_view> block_names_;
};

void read_capability(Reader& reader, VolumeCapability& capability) {
  reader.text("access_mode", capability.access_mode);
  reader.text("attachment_mode", capability.attachment_mode);
}

void read_constraint(Reader& reader, Constraint& constraint) {
  reader.text("attribute", constraint.l_target);
  reader.text("value", constraint.r_target);
  reader.text("operator", constraint.operand);
  for (const std::string_view operand : {"version", "semver", "regexp", "set_contains"}) {
    if (reader.text(operand, constraint.r_target) != nullptr) constraint.operand = operand;
  }
}

HostVolume read_host_volume(Reader& reader) {
  HostVolume volume;
  reader.text("id", volume.id);
  reader.text("namespace", volume.namespace_);
  reader.text("name", volume.name);
  reader.text("plugin_id", volume.plugin_id);
  reader.text("node_pool", volume.node_pool);
  reader.text("node_id", volume.node_id);
  reader.text("host_path", volume.host_path);
  reader.bytes("capacity", volume.capacity_bytes);
  reader.bytes("capacity_min", volume.requested_capacity_min_bytes);
  reader.bytes("capacity_max", volume.requested_capacity_max_bytes);
  reader.blocks("capability",
                [&](Reader& block) { read_capability(block, volume.requested_capabilities.emplace_back()); });
  reader.blocks("constraint",
                [&](Reader& block) { read_constraint(block, volume.constraints.emplace_back()); });
  reader.entries("parameters", volume.parameters);
  reader.report_unknown();
  return volume;
}

void read_topologies(Reader& reader, std::string_view kind, List<CsiTopology>& topologies) {
  reader.blocks(kind, [&](Reader& list) {
    list.blocks("topology",
                [&](Reader& one) { one.entries("segments", topologies.emplace_back().segments); });
  });
}

void read_csi_blocks(Reader& reader, CsiVolume& volume) {
  reader.blocks("capability",
                [&](Reader& block) { read_capability(block, volume.requested_capabilities.emplace_back()); });
  reader.blocks("mount_options", [&](Reader& block) {
    CsiMountOptions& options = volume.mount_options ? *volume.mount_options : volume.mount_options.emplace();
    block.text("fs_type", options.fs_type);
    block.texts("mount_flags", options.mount_flags);
  });
  CsiTopologyRequest topologies;
  reader.blocks("topology_request", [&](Reader& block) {
    read_topologies(block, "required", topologies.required);
    read_topologies(block, "preferred", topologies.preferred);
    volume.requested_topologies = topologies;
  });
  reader.entries("secrets", volume.secrets);
  reader.entries("parameters", volume.parameters);
  reader.entries("context", volume.context);
}

CsiVolume read_csi_volume(Reader& reader) {
  CsiVolume volume;
  reader.text("id", volume.id.text);
  reader.text("namespace", volume.namespace_);
  reader.text("name", volume.name.text);
  reader.text("external_id", volume.external_id.text);
  reader.text("plugin_id", volume.plugin_id);
  reader.text("clone_id", volume.clone_id.text);
  reader.text("snapshot_id", volume.snapshot_id);
  reader.bytes("capacity_min", volume.requested_capacity_min);
  reader.bytes("capacity_max", volume.requested_capacity_max);
  read_csi_blocks(reader, volume);

  // Older files give their one capability outside any block.
  VolumeCapability bare;
  read_capability(reader, bare);
  if (bare != VolumeCapability{} && std::ranges::count(volume.requested_capabilities, bare) == 0) {
    volume.requested_capabilities.push_back(std::move(bare));
  }
  reader.report_unknown();
  return volume;
}

// As the API and `volume status -json` write a CSI volume.
bool is_in_api_form(const hcl::Body& body) {
  const auto has = [&](std::string_view name) {
    return std::ranges::count(body.attributes, name, &hcl::Attribute::name) > 0;
  };
  return has("PluginID") && !has("HostPath") && !has("type");
}

VolumeFile read_api_form(const std::string& name, std::string_view json) {
  const Result<CsiVolume> volume = from_json<CsiVolume>(json);
  if (!volume) return {.diagnostics = {{.at = {.file = name}, .problem = volume.error().message}}};
  return {.csi = specification_of(*volume)};
}

}  // namespace

VolumeFile parse_volume_file(const std::string& name, std::string_view bytes) {
  VolumeFile file;
  const hcl::SourceRef source = hcl::load_source(name, bytes, file.diagnostics);
  if (!source) return file;
  const hcl::Body body = hcl::parse_hcl1(source, file.diagnostics);
  if (has_errors(file.diagnostics)) return file;
  if (is_in_api_form(body)) return read_api_form(name, bytes);

  Reader reader(body, file.diagnostics);
  std::string type;
  const hcl::Attribute* written = reader.text("type", type);
  if (written == nullptr) {
    file.diagnostics.push_back({.at = {.file = name},
                                .problem = "the volume has no type",
                                .hint = R"(add type = "csi" or type = "host")"});
  } else if (type == "host") {
    file.host = read_host_volume(reader);
  } else if (type == "csi") {
    file.csi = read_csi_volume(reader);
  } else {
    reader.error(written->expression->range, quote(type) + " is not a type of volume",
                 R"(use "csi" or "host")");
  }
  if (has_errors(file.diagnostics)) return {.diagnostics = std::move(file.diagnostics)};
  return file;
}

}  // namespace berth::jobspec
