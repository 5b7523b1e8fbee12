"""Optimise a module and turn it into an object file."""

from llvmlite import binding

from fastmlp.engines.cpu.jit.program import Program
from fastmlp.engines.cpu.targets import target_machine


def optimised(program: Program) -> binding.ModuleRef:
    machine = target_machine(program.target)
    program.module.data_layout = str(machine.target_data)
    module = binding.parse_assembly(str(program.module), context=binding.create_context())
    module.verify()
    tuning = binding.create_pipeline_tuning_options(speed_level=2)
    # The kernels spell out their own vectors and unrolling.
    tuning.loop_vectorization = tuning.slp_vectorization = False
    tuning.loop_unrolling = tuning.loop_interleaving = False
    passes = binding.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return module


def object_code(program: Program) -> bytes:
    return bytes(target_machine(program.target).emit_object(optimised(program)))
