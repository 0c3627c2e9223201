#include "cli/node_pool_file.hpp"

#include "cli/spec_reader.hpp"

namespace berth::cli {
namespace {

void read_block(const hcl::Body& file, NodePool& pool, Diagnostics& diagnostics) {
  const auto refuse = [&](const hcl::Range& where, std::string problem) {
    hcl::report(diagnostics,
                hcl::error_at(where, std::move(problem), R"(a file has one node_pool "NAME" { } block)"));
  };
  for (const hcl::Attribute& attribute : file.attributes) {
    refuse(attribute.name_range, "unexpected argument " + quote(attribute.name));
  }
  for (const hcl::Block& block : file.blocks) {
    if (block.type != "node_pool" || &block != &file.blocks.front()) {
      refuse(block.type_range, "unexpected block " + quote(block.type));
    } else if (block.labels.size() != 1) {
      refuse(block.type_range, "the block needs one label, which is the pool's name");
    } else {
      hcl::Body body = block.body;
      for (hcl::Block& inner : body.blocks) {
        if (inner.type == "scheduler_config") inner.type = "scheduler_configuration";  // As the API has it.
      }
      SpecReader(diagnostics).read(body, pool);
      pool.name = block.labels.front().text;
    }
  }
}

}  // namespace

std::optional<NodePool> parse_node_pool_file(const std::string& name, std::string_view bytes,
                                             bool insist_on_json, Diagnostics& diagnostics) {
  const hcl::SourceRef source = hcl::load_source(name, bytes, diagnostics);
  if (!source) return {};
  const bool is_json = insist_on_json || trim(bytes).starts_with('{');
  const hcl::Body body =
      is_json ? hcl::parse_hcl1_json(source, diagnostics) : hcl::parse_hcl1(source, diagnostics);
  if (has_errors(diagnostics)) return {};
  NodePool pool;
  is_json ? SpecReader(diagnostics).read(body, pool) : read_block(body, pool, diagnostics);
  if (pool.name.empty() && !has_errors(diagnostics)) {
    diagnostics.push_back({.at = {.file = name},
                           .problem = "the file names no node pool",
                           .hint = "`berth node pool init` writes an example"});
  }
  if (has_errors(diagnostics)) return {};
  return pool;
}

}  // namespace berth::cli
