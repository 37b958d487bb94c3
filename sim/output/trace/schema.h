#pragma once

// The stored format of a trace. docs/traces.md explains its tables.
namespace tilesim {

inline constexpr int kTraceApplicationId = 0x54494C45;  // "TILE"
// Raise it when a table or a column goes, or changes its meaning.
inline constexpr int kTraceVersion = 1;

inline constexpr const char* kTraceSchema = R"(
CREATE TABLE run (workload TEXT, schedule TEXT, hardware TEXT, clock_hz REAL, cores INT,
  scratchpad_capacity_bytes INT, burst_bytes INT, dram_clock_cycles REAL, analytic_cycles REAL,
  simulated_cycles REAL, from_cycle REAL, to_cycle REAL);
CREATE TABLE inputs (kind TEXT PRIMARY KEY, content TEXT);
CREATE TABLE tensors (id INTEGER PRIMARY KEY, name TEXT, shape TEXT, dtype TEXT, element_bits INT,
  address INT, bytes INT, must_load INT, must_store INT);
CREATE TABLE ops (id INTEGER PRIMARY KEY, name TEXT, type TEXT, inputs TEXT, output INT);
CREATE TABLE subgraphs (subgraph INTEGER PRIMARY KEY, start_cycle REAL, end_cycle REAL, ops TEXT,
  granularity TEXT, steps INT, analytic_cycles REAL, dram_read_bytes INT, dram_written_bytes INT,
  matrix_busy_cycles REAL, vector_busy_cycles REAL, dram_busy_cycles REAL,
  peak_scratchpad_bytes INT, recorded INT, recorded_read_bytes INT, recorded_written_bytes INT,
  layer TEXT, mapping TEXT, overlaps_next INT);
CREATE TABLE skipped (subgraph INT, start_cycle REAL, end_cycle REAL, steps INT, figures_of INT);
CREATE TABLE traffic (subgraph INT, tensor INT, loaded_bytes INT, reused_bytes INT,
  stored_bytes INT, dram_read_bytes INT, dram_written_bytes INT);
CREATE TABLE idle (subgraph INT, cause TEXT, stalls INT, cycles REAL);
CREATE TABLE actions (subgraph INT, action TEXT, count NUMERIC);
CREATE TABLE memories (name TEXT, capacity_bytes INT, read_bytes INT, written_bytes INT,
  peak_bytes INT);
CREATE TABLE stays (memory TEXT, tensor INT, bytes INT, first_subgraph INT, last_subgraph INT,
  start_cycle REAL, end_cycle REAL, workspace INT);
CREATE TABLE energy (subgraph INT, part TEXT, joules REAL);

CREATE TABLE steps (subgraph INT, core INT, start_cycle REAL, end_cycle REAL, step INT, tile INT,
  part INT, compute_cycle REAL, loaded_bytes INT, reused_bytes INT, stored_bytes INT);
CREATE TABLE transfers (subgraph INT, core INT, start_cycle REAL, end_cycle REAL, step INT,
  kind TEXT, tensor INT, planes TEXT, first_row INT, row_count INT, first_column INT,
  column_count INT, address INT, pattern INT, bytes INT, cache_hit_bytes INT, dram_bytes INT,
  row_hits INT, activations INT, dram_start_cycle REAL, dram_end_cycle REAL, memory TEXT);
CREATE TABLE computes (subgraph INT, core INT, start_cycle REAL, end_cycle REAL, step INT,
  unit TEXT, op INT, planes TEXT, first_row INT, row_count INT, first_column INT,
  column_count INT, macs INT);
CREATE TABLE stalls (subgraph INT, core INT, start_cycle REAL, end_cycle REAL, step INT,
  cause TEXT, tensor INT, memory TEXT);
CREATE TABLE buffers (subgraph INT, core INT, start_cycle REAL, end_cycle REAL, step INT,
  role TEXT, tensor INT, planes TEXT, first_row INT, row_count INT, first_column INT,
  column_count INT, bytes INT, steps INT);
CREATE TABLE occupancy (subgraph INT, core INT, start_cycle REAL, end_cycle REAL, bytes INT);

CREATE TABLE patterns (id INTEGER PRIMARY KEY, element_bits INT, skip INT, run INT, tile_run INT,
  tile_rows INT, levels TEXT);
CREATE TABLE blocks (of_table TEXT, first_rowid INT, last_rowid INT, first_subgraph INT,
  last_subgraph INT, start_cycle REAL, end_cycle REAL);
)";

}  // namespace tilesim
