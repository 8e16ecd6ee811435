# These need no CUDA headers, and tests/host builds them alone.
host_python_sources = files(
  'stack/python/code_copy.c',
  'stack/python/find.c',
  'stack/python/fingerprint.c',
  'stack/python/key.c',
  'stack/python/layouts.c',
  'stack/python/line.c',
  'stack/python/methods.c',
  'stack/python/peek.c',
  'stack/python/snapshot.c',
  'stack/python/string.c',
  'stack/python/walk.c',
)
host_native_sources = files(
  'loader/image.c',
  'loader/imports.c',
  'loader/library_file.c',
  'loader/loader.c',
  'loader/mappings.c',
  'loader/search_path.c',
  'stack/native/describe.c',
  'stack/native/symbol_index.c',
  'stack/native/unwind_tables.c',
  'stack/native/walk.c',
)
# A private copy of libgcc's unwinder, which then asks stack/native/unwind_tables.c and cannot abort.
host_link_args = ['-static-libgcc', '-Wl,--wrap=abort']
host_sources = host_python_sources + host_native_sources

if not have_cuda_headers
  subdir_done()
endif

libpcsamp_gate = []
subdir('gate')

inject_sources = host_sources + files(
  'control/alternation.c',
  'control/attach.c',
  'control/budget.c',
  'control/cgroup_memory.c',
  'control/collector.c',
  'control/exit_guard.c',
  'control/horizon.c',
  'control/immediate_exit.c',
  'control/machine.c',
  'control/overhead.c',
  'control/period.c',
  'control/probes.c',
  'control/progress.c',
  'control/quiesce.c',
  'control/samplers.c',
  'control/schedule.c',
  'control/used_gpus.c',
  'cubin/cubin_trim.c',
  'cubin/file_table.c',
  'cubin/modules.c',
  'cupti/candidates.c',
  'cupti/conditionals.c',
  'cupti/cupti.c',
  'cupti/driver.c',
  'cupti/function_names.c',
  'cupti/gpu_limits.c',
  'cupti/graph_nodes.c',
  'cupti/graph_outline.c',
  'cupti/kernel_names.c',
  'cupti/launch_counts.c',
  'cupti/libraries.c',
  'cupti/null_guard.c',
  'cupti/large_blocks.c',
  'cupti/records.c',
  'cupti/sampler.c',
  'cupti/sampler_probe.c',
  'cupti/sampler_setup.c',
  'cupti/skew.c',
  'cupti/streams.c',
  'cupti/tracer.c',
  'entry.c',
  'hooks/bursts.c',
  'hooks/callbacks.c',
  'hooks/calls.c',
  'hooks/contexts.c',
  'hooks/gate.c',
  'hooks/graph_origins.c',
  'hooks/graphs.c',
  'hooks/hooks.c',
  'hooks/new_kernels.c',
  'hooks/node_notes.c',
  'hooks/preload.c',
  'hooks/runnables.c',
  'hooks/sampling.c',
  'hooks/slowdown.c',
  'hooks/stream_captures.c',
  'idle/sampled_stack.c',
  'idle/stack_sampler.c',
  'idle/threads.c',
  'link/leases.c',
  'link/link.c',
  'link/own_socket.c',
  'link/sampler_locks.c',
  'loader/huge_pages.c',
  'loader/tls.c',
  'send/dictionary.c',
  'send/encoder.c',
  'send/frames.c',
  'send/handshake.c',
  'send/inductor.c',
  'send/model_lines.c',
  'send/offers.c',
  'send/provenance.c',
  'send/sender.c',
  'send/source_file.c',
  'send/sources.c',
  'send/unsent.c',
  'send/whole_file.c',
  'stack/autograd.c',
  'stack/graph_stacks.c',
  'stack/kept.c',
  'stack/launches.c',
  'stack/nvtx.c',
  'stack/operations.c',
  'stack/payloads.c',
  'stack/python_part.c',
  'stack/pytorch.c',
  'stack/ranges.c',
  'stack/renumbering.c',
  'stack/stack_parts.c',
  'stack/stacks.c',
  'stack/tree.c',
  'stack/unwind_budget.c',
  'stack/xla.c',
  'util/environment.c',
  'util/log.c',
  'util/pauses.c',
  'util/queue.c',
  'util/spans.c',
  'util/thread.c',
)
# utlist asserts, and the library must never abort the job.
inject_c_args = ['-DNDEBUG']
inject_dependencies = [protocol_guest, cuda_headers, threads, dl]
if host_machine.cpu_family() == 'aarch64'
  # With the default, TLS descriptors, the loader would give the library static thread-local storage.
  # There is little of that, and a library that the job loads later may fail for lack of it.
  inject_c_args += cc.get_supported_arguments('-mtls-dialect=trad')
  inject_dependencies += declare_dependency(sources: files('stack/result_place.S'))
endif
inject_link_args = host_link_args + [
  '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  '-Wl,-z,nodelete',
  '-Wl,-z,defs',
  # Binding a function at its first call can take the loader's lock, on a thread of the job.
  '-Wl,-z,now',
]

libpcsamp = shared_module(
  'pcsamp',
  inject_sources,
  c_args: inject_c_args,
  dependencies: inject_dependencies,
  gnu_symbol_visibility: 'hidden',
  link_args: inject_link_args,
  link_depends: 'exports.map',
  install: true,
  install_dir: library_staging_dir,
)
