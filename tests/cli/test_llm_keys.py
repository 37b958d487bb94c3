"""Each key of a Hugging Face config.json that changes the work is modelled, or refused by name."""

import json
import random

from support import REFERENCE, needs_reference
from test_llm import ATTENTION_WEIGHTS, MIXTRAL, MLP_WEIGHTS, OTHER_WEIGHTS, TINY, LlmTest, dims
from test_llm_parts import EXPERTS, SPARSE
from test_stray_keys import slips

LINEAR = 2 * (ATTENTION_WEIGHTS + MLP_WEIGHTS)
DOWN = 64 * 128
AWQ = {"quant_method": "awq", "bits": 4, "group_size": 32, "zero_point": False}
GPTQ = {"quant_method": "gptq", "bits": 4, "group_size": 32}
INT4 = {"num_bits": 4, "type": "int", "group_size": 32}
FP8 = {"num_bits": 8, "type": "float"}
FLAT = "--set=dram={model: flat, bandwidth: 1 TB/s}"


def compressed(*groups, **keys):
    named = {f"group_{index}": group for index, group in enumerate(groups)}
    return {"quant_method": "compressed-tensors", "config_groups": named, **keys}


def int4_bytes(weights):
    """With an f16 scale for each 32."""
    return weights // 2 + weights // 32 * 2


def with_plain(plain):
    """The layers' bytes, if so many of their weights stay in 16 bits and the others have 4."""
    return 2 * plain + int4_bytes(LINEAR - plain)


def shared_indexer(pattern):
    return {**SPARSE, "model_type": "glm_moe_dsa", "num_hidden_layers": 2,
            "index_topk_pattern": pattern}


def expert_layers(numbers):
    return {**EXPERTS, "model_type": "step3p5", "head_dim": 16, "moe_layers_enum": numbers}


def with_section(**section):
    return {"quantization_config": section}


class WordsAsTyped(LlmTest):
    def ops(self, changes):
        return self.tilesim("import", self.tiny(**changes), *dims(1, 1, 9)).stdout

    def test_another_spelling_gives_the_same_model_and_another_word_does_not(self):
        def dynamic(word):
            return with_section(**compressed(
                {"weights": FP8, "input_activations": {**FP8, "dynamic": word}}))

        for changes, usual, typed, other in (
            (shared_indexer, "FS", "fs", "FF"),
            (expert_layers, "1", "1.0", "0"),
            (dynamic, False, "no", True),
            (lambda word: with_section(quant_method="fp8", activation_scheme=word),
             "static", "STATIC", "dynamic"),
            (lambda word: with_section(**compressed({"targets": [word], "weights": INT4})),
             "Linear", " linear", "o_proj"),
            (lambda word: with_section(**AWQ, modules_to_not_convert=[word]),
             "o_proj", "O_PROJ ", "down_proj"),
            (lambda word: with_section(quant_algo="FP8", exclude_modules=[word]),
             "*.mlp*", " *.MLP*", "lm_head"),
        ):
            with self.subTest(typed):
                self.assertEqual(self.ops(changes(typed)), self.ops(changes(usual)))
                self.assertNotEqual(self.ops(changes(other)), self.ops(changes(usual)))

    def test_an_unknown_word_is_refused(self):
        for changes, phrase in (
            (shared_indexer("F S"), "write F for each layer"),
            (expert_layers("0-1"), "with commas between them"),
            (with_section(quant_method="fp8", activation_scheme="statik"), "dynamic, static"),
        ):
            with self.subTest(phrase):
                self.assert_refused(["import", self.tiny(**changes)], phrase)


class Quantisation(LlmTest):
    def answer(self, section, *flags, **changes):
        return self.check((1, 1, 9), *flags, quantization_config=section, **changes)["llm"]

    def layer_bytes(self, section, *flags):
        return self.answer(section, *flags)["weight_bytes"] - 2 * OTHER_WEIGHTS

    def test_each_method_s_way_to_leave_modules_out(self):
        every = {"targets": ["Linear"], "weights": INT4}
        mlp_only = [["mlp.up_proj", "mlp.gate_proj"], ["mlp.down_proj"]]
        for section, plain in (
            ({**AWQ, "modules_to_not_convert": ["down_proj"]}, 2 * DOWN),
            ({**AWQ, "modules_to_not_convert": ["model.layers.1."]}, LINEAR // 2),
            ({**AWQ, "modules_to_not_convert": ["model.layers.*.mlp"]}, 2 * MLP_WEIGHTS),
            ({**AWQ, "modules_to_not_convert": ["lm_head", "mlp.gate", "visual"]}, 0),
            ({**GPTQ, "method": "gptq", "desc_act": False, "ignore": ["layernorm"]}, 0),
            (compressed(every, ignore=["lm_head", "re:.*down_proj"]), 2 * DOWN),
            (compressed(every, ignore=["model.layers.0.mlp.down_proj"]), DOWN),
            (compressed({**every, "targets": ["re:.*self_attn"]}), 2 * MLP_WEIGHTS),
            ({**GPTQ, "dynamic": {r"-:.*\.0\..*down_proj": {}}}, DOWN),
            ({**GPTQ, "modules_in_block_to_quantize": mlp_only}, 2 * ATTENTION_WEIGHTS),
            ({"quant_algo": "W4A16_AWQ", "group_size": 32, "ignore": ["*.1.mlp*"]}, MLP_WEIGHTS),
        ):
            with self.subTest(json.dumps(section)):
                self.assertEqual(self.layer_bytes(section), with_plain(plain))

    def test_a_group_that_names_a_module_holds_before_one_for_all(self):
        section = compressed(
            {"targets": ["Linear"], "weights": INT4},
            {"targets": ["re:.*down_proj"], "weights": FP8, "input_activations": FP8},
        )
        down = 2 * (DOWN + 64 * 4)
        self.assertEqual(self.layer_bytes(section), int4_bytes(LINEAR - 2 * DOWN) + down)
        found = self.json("run", "config.json", *dims(2, 3, 4), "--verify")
        self.assertTrue(found["verified"])
        names = "down_proj.input", "input_layernorm"
        inputs = [found["tensors"][f"layers.0.{name}"] for name in names]
        self.assertEqual([tensor["dtype"] for tensor in inputs], ["fp8", "f16"])

    def test_a_flag_replaces_the_file_s_word_on_every_module(self):
        section = {**AWQ, "modules_to_not_convert": ["down_proj"]}
        self.assertEqual(self.layer_bytes(section, "--weight-dtype=f16"), 2 * LINEAR)

    def test_only_the_experts(self):
        section = {**AWQ, "modules_to_not_convert": ["gate", "self_attn"]}
        plain = 2 * (ATTENTION_WEIGHTS + 64 * 4) + OTHER_WEIGHTS
        found = self.answer(section, **MIXTRAL)
        self.assertEqual(found["weight_bytes"], 2 * plain + int4_bytes(2 * 4 * MLP_WEIGHTS))

    def test_the_head_and_the_scales(self):
        head = int4_bytes(6400) - 2 * 6400
        nf4 = {"quant_method": "bitsandbytes", "load_in_4bit": True}
        fp4 = {"num_bits": 4, "type": "float", "group_size": 16}
        for section, expected in (
            ({**GPTQ, "lm_head": True}, int4_bytes(LINEAR) + head),
            (nf4, LINEAR // 2 + LINEAR // 64 * 4),
            ({**nf4, "bnb_4bit_use_double_quant": True}, LINEAR // 2 + LINEAR // 64),
            (compressed({"weights": fp4, "input_activations": fp4}), LINEAR // 2 + LINEAR // 16),
        ):
            with self.subTest(json.dumps(section)):
                self.assertEqual(self.layer_bytes(section), expected)

    def test_block_scales_count_and_a_chip_without_the_unit_keeps_its_inputs(self):
        blocks = {"quant_method": "fp8", "weight_block_size": [128, 128]}
        for section, each, chip, inputs in (
            (blocks, 1 + 4 / 128**2, "h100-sxm", "fp8_block"),
            (blocks, 1 + 4 / 128**2, "a100-sxm", None),
            ({"quant_method": "mxfp4"}, 1 / 2 + 1 / 32, "npu", None),
            ({"quant_algo": "MXFP8"}, 1 + 1 / 32, "npu", "mxfp8"),
            ({"quant_algo": "NVFP4"}, 1 / 2 + 1 / 16, "npu", "nvfp4"),
            ({"quant_algo": "NVFP4"}, 1 / 2 + 1 / 16, "a100-sxm", None),
        ):
            with self.subTest(json.dumps(section), chip=chip):
                found = self.check((1, 1, 9), f"--hw={chip}", quantization_config=section)
                self.assertEqual(found["llm"]["weight_bytes"], LINEAR * each + 2 * OTHER_WEIGHTS)
                quantised = found["tensors"].get("layers.0.o_proj.input", {})
                self.assertEqual(quantised.get("dtype"), inputs)

    def test_a_scale_for_each_token_takes_a_kernel_and_a_stored_one_joins_another(self):
        def kernels(**section):
            return len(self.check((1, 1, 9), quantization_config=section or None)["subgraphs"])

        # Each layer has four products. The activation shares a kernel with the last one's
        # scaling, and attention never scales its own result.
        self.assertEqual(kernels(quant_method="fp8") - kernels(), 2 * 3)
        self.assertEqual(kernels(quant_method="fp8", activation_scheme="static") - kernels(), 2)

    def test_an_algorithm_for_each_module_and_for_the_cache(self):
        layers = {"model.language_model.layers.0.mlp.down_proj": {"quant_algo": "FP8"},
                  "model.language_model.layers.1.mlp": {"quant_algo": "W4A16_NVFP4"}}
        found = self.answer({"quant_algo": "MIXED_PRECISION", "quantized_layers": layers,
                             "kv_cache_quant_algo": "NVFP4"})
        narrow = DOWN + 64 * 4 + MLP_WEIGHTS * 9 // 16
        self.assertEqual(found["weight_bytes"],
                         narrow + 2 * (LINEAR - DOWN - MLP_WEIGHTS + OTHER_WEIGHTS))
        self.assertEqual(found["cache_bytes"], 2 * 10 * 64 * 9 // 16)

    def test_two_of_four_weights_are_kept_with_two_bits_each(self):
        sparse = {"format": "sparse-24-bitmask", "sparsity_structure": "2:4", "targets": ["Linear"]}
        for section, expected in (
            (compressed(sparsity_config=sparse), LINEAR * 9 // 8),
            (compressed(sparsity_config={**sparse, "ignore": ["re:.*down_proj"]}),
             (LINEAR - 2 * DOWN) * 9 // 8 + 4 * DOWN),
            ({**GPTQ, "checkpoint_format": "marlin_24"}, LINEAR * 3 // 8 + LINEAR // 32 * 2),
        ):
            with self.subTest(json.dumps(section)):
                self.assertEqual(self.layer_bytes(section), expected)

    def test_the_older_name_of_the_section(self):
        found = self.check((1, 1, 9), compression_config=compressed({"weights": INT4}))
        self.assertEqual(found["llm"]["weight_bytes"], int4_bytes(LINEAR) + 2 * OTHER_WEIGHTS)

    def test_a_folder_and_its_config_read_the_file_beside_it(self):
        (self.folder / "m").mkdir()
        self.assert_refused(["check", "m"], "no config.json")
        self.write("m/config.json", TINY)
        stated = {"quant_algo": "FP8", "kv_cache_quant_algo": "FP8", "exclude_modules": ["lm_head"]}
        self.write("m/hf_quant_config.json", {"quantization": stated})
        channels = 2 * (128 + 64 + 256 + 64)
        for path in "m", "m/", "m/config.json":
            found = self.json("run", path, *dims(1, 1, 9))["llm"]
            self.assertEqual(found["weight_bytes"], LINEAR + 4 * channels + 2 * OTHER_WEIGHTS)
            self.assertEqual(found["cache_bytes"], 2 * 10 * 64)
        self.assert_refused(["import", "m", "-o", "m/config.json"], "overwritten")
        (self.folder / "m/hf_quant_config.json").rename(self.folder / "m/quantize_config.json")
        self.assert_refused(["check", "m"], "quantize_config.json")

    def test_a_group_does_not_straddle_two_chips(self):
        link = "--hw=h100-sxm"
        self.answer(AWQ, link, "--set=chips=2")
        self.assert_refused(["check", "config.json", link, "--set=chips=4"], "`group_size` is 32")

    def test_refusals(self):
        for section, phrase in (
            (compressed(sparsity_config={"format": "sparse-bitmask"}), "no N:M pattern"),
            (compressed(transform_config={"config_groups": {}}), "transform_config"),
            (compressed({"targets": ["Embedding"], "weights": INT4}), "Embedding"),
            (compressed({"weights": INT4}, ignore=["re:(down"]), "regular expression"),
            ({**AWQ, "modules_to_not_convert": ["q_proj"]}, "k_proj different formats"),
            ({**AWQ, "modules_to_not_convert": ["down_prj"]}, "did you mean 'down_proj'"),
            ({**AWQ, "modules_to_not_covert": []}, "did you mean 'modules_to_not_convert'"),
            ({"quant_algo": "MIXED_PRECISION"}, "quant_algo"),
            ({"quant_algo": "FP8", "kv_cache_quant_algo": "INT2"}, "kv_cache_quant_algo"),
        ):
            with self.subTest(json.dumps(section)):
                self.assert_refused(["check", self.tiny(quantization_config=section)], phrase)


class Families(LlmTest):
    def test_each_has_its_own_layers_with_a_window(self):
        keys = {"num_hidden_layers": 5, "use_sliding_window": True, "sliding_window": 4}
        for model_type, bound, sliding in (
            ("qwen2", None, 0),
            ("qwen2", 2, 3),
            ("qwen2_moe", None, 3),
            ("qwen2_moe", 4, 2),
            ("qwen3_moe", 4, 5),
            ("mistral", 4, 5),
        ):
            with self.subTest(model_type, bound=bound):
                keys.update(model_type=model_type, max_window_layers=bound)
                found = self.check((1, 1, 99), **keys)
                positions = sliding * 4 + (5 - sliding) * 100
                self.assertEqual(found["llm"]["cache_bytes"], positions * 2 * 32 * 2)

    def test_experts_that_are_not_stated_are_the_family_s(self):
        for model_type, mixture in (
            ("mixtral", 64 * 8 + 2 * MLP_WEIGHTS),
            ("qwen2_moe", 64 * 60 + 3 * 64 * (4 * 1408 + 5632) + 64),
            ("qwen3_moe", 64 * 128 + 3 * 64 * 8 * 768),
        ):
            found = self.check((1, 1, 0), model_type=model_type)
            self.assertEqual(found["macs"], 2 * (ATTENTION_WEIGHTS + 128 + mixture) + 6400)

    def test_the_share_that_rope_turns_may_stand_in_three_places(self):
        share = {"partial_rotary_factor": 0.75}
        for keys in share, {"rope_parameters": share}, {"rope_scaling": share}:
            found = self.check((1, 1, 0), model_type="phi3", **keys)
            self.assertEqual(found["tensors"]["cos"]["shape"], [1, 6])


class Keys(LlmTest):
    def test_every_slip_is_refused(self):
        draw = random.Random(2)
        for key in "num_key_value_heads", "tie_word_embeddings", "head_dim", "quantization_config":
            for slip in slips(key, draw):
                self.assert_refused(["check", self.tiny(**{slip: 1})], f"did you mean '{key}'")

    def test_a_slip_in_another_name_of_a_key_is_refused(self):
        for slip in "num_local_expert", "num_local_experts ":
            self.assert_refused(["check", self.tiny(model_type="mixtral", **{slip: 4})],
                                "did you mean 'num_local_experts'")

    def test_another_family_s_name_must_agree(self):
        self.check((1, 1, 0), num_kv_heads=2, bias=False)
        self.assert_refused(["check", self.tiny(num_kv_heads=1)], "'num_key_value_heads'")
        self.assert_refused(["check", self.tiny(is_causal=False)], "is_causal")

    def test_numbers_as_python_writes_them(self):
        limits = [float("-inf"), float("inf"), float("nan")]
        found = self.check((1, 1, 0), remark='"NaN\\', time_step_limit=limits)
        self.assertEqual(found["macs"], LINEAR + 2 * 128 + 6400)
        self.assert_refused(["check", self.tiny(head_dim=float("inf"))], "head_dim", "'Infinity'")

    @needs_reference
    def test_a_published_model_has_the_parameters_that_transformers_counts(self):
        # In millions, of the text model on PyTorch's meta device. It leaves out routers' biases.
        for folder, millions in (
            ("MiniMaxAI--MiniMax-M2.7", 228_689.749),
            ("MiniMaxAI--MiniMax-M3", 426_174.566),
            ("Qwen--Qwen3.5-35B-A3B", 34_660.611),
            ("XiaomiMiMo--MiMo-V2-Flash", 308_778.769),
            ("deepseek-ai--DeepSeek-V3.2", 671_877.929),
            ("google--gemma-4-26B-A4B", 25_233.142),
            ("meta-llama--Llama-4-Scout-17B-16E-Instruct", 107_769.861),
            ("nvidia--NVIDIA-Nemotron-3-Super-120B-A12B-NVFP4", 120_668.687),
            ("openai--gpt-oss-120b", 116_829.157),
            ("zai-org--GLM-5.2", 743_377.001),
        ):
            with self.subTest(folder):
                found = self.json("check", REFERENCE / "models" / folder, "--dtype=bf16", FLAT)
                self.assertAlmostEqual(found["llm"]["weight_bytes"] / 2e6, millions, delta=0.03)

    @needs_reference
    def test_a_published_checkpoint_has_its_size(self):
        def total(quantised, rest, bytes_each):
            return quantised * bytes_each + 2 * rest

        qwen = 94 * 4096 * (2 * 8192 + 1024 + 128 * 3 * 1536), (2 * 151936 + 94 * 128) * 4096
        llama = 80 * 8192 * (2 * 8192 + 2048 + 3 * 28672), 2 * 128256 * 8192
        kimi, gpt = 60 * 384 * 3 * 7168 * 2048, 36 * 128 * 3 * 2880**2
        for folder, size in (
            ("Qwen--Qwen3-235B-A22B-FP8", total(*qwen, 1)),
            ("nvidia--Qwen3-235B-A22B-NVFP4", total(*qwen, 1 / 2 + 1 / 16)),
            ("nvidia--Llama-3.1-70B-Instruct-FP8", total(*llama, 1)),
            ("nvidia--Kimi-K2.6-NVFP4", total(kimi, 1_026_408e6 - kimi, 1 / 2 + 1 / 16)),
            ("openai--gpt-oss-120b", total(gpt, 116_829e6 - gpt, 1 / 2 + 1 / 32)),
        ):
            with self.subTest(folder):
                found = self.json("check", REFERENCE / "models" / folder, FLAT)
                self.assertAlmostEqual(found["llm"]["weight_bytes"] / size, 1, delta=0.002)

    @needs_reference
    def test_every_published_model_is_read_or_refused_by_its_type(self):
        for folder in (REFERENCE / "models").iterdir():
            with self.subTest(folder.name):
                if "DeepSeek-V4" in folder.name:
                    self.assert_refused(["check", folder], "'deepseek_v4' is not modelled")
                else:
                    self.tilesim("import", folder, *dims(2, 300, 9000))
