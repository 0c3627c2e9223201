#include "jobspec/volume_file.hpp"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "base/byte_size.hpp"
#include "base/suggest.hpp"
#include "hcl/hcl1.hpp"

namespace berth::jobspec {
namespace {

// Hands out the constants and blocks of one body by name, and in the end reports what nobody asked for.
class Reader {
 public:
  Reader(const hcl::Body& body, Diagnostics& diagnostics) : body_(body), diagnostics_(diagnostics) {}

  // Returns the argument, if it is there.
  const hcl::Attribute* text(std::string_view name, std::string& field) {
    names_.push_back(name);
    const hcl::Attribute* found = nullptr;
    for (const hcl::Attribute& attribute : body_.attributes) {
      if (attribute.name != name) continue;
      if (found != nullptr) error(attribute.name_range, fmt::format("{} is set twice", quote(name)));
      found = &attribute;
      read(attribute, field);
    }
    return found;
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

  void all_text(StringMap& entries) {
    for (const hcl::Attribute& attribute : body_.attributes) {
      names_.push_back(attribute.name);
      read(attribute, entries[attribute.name]);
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
  reader.blocks("parameters", [&](Reader& block) { block.all_text(volume.parameters); });
  reader.report_unknown();
  return volume;
}

}  // namespace

VolumeFile parse_volume_file(const std::string& name, std::string_view bytes) {
  VolumeFile file;
  const hcl::SourceRef source = hcl::load_source(name, bytes, file.diagnostics);
  if (!source) return file;
  const hcl::Body body = hcl::parse_hcl1(source, file.diagnostics);
  if (has_errors(file.diagnostics)) return file;

  Reader reader(body, file.diagnostics);
  std::string type;
  const hcl::Attribute* written = reader.text("type", type);
  if (written == nullptr) {
    file.diagnostics.push_back(
        {.at = {.file = name}, .problem = "the volume has no type", .hint = "add type = \"host\""});
  } else if (type == "host") {
    file.host = read_host_volume(reader);
  } else if (type == "csi") {
    reader.error(written->expression->range, "Berth has no CSI volumes yet");
  } else {
    reader.error(written->expression->range, quote(type) + " is not a type of volume", "use \"host\"");
  }
  if (has_errors(file.diagnostics)) file.host.reset();
  return file;
}

}  // namespace berth::jobspec
