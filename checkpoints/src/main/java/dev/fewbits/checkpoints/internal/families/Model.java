package dev.fewbits.checkpoints.internal.families;

import static dev.fewbits.checkpoints.internal.families.UsualNames.WEIGHT;
import static dev.fewbits.checkpoints.internal.families.UsualNames.moduleOf;

import com.fasterxml.jackson.databind.JsonNode;
import dev.fewbits.checkpoints.model.ExpertMatrix;
import dev.fewbits.checkpoints.model.InputAxis;
import dev.fewbits.checkpoints.model.ModelDescription;
import dev.fewbits.checkpoints.model.Role;
import dev.fewbits.checkpoints.model.Split;
import dev.fewbits.checkpoints.model.TensorDescription;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** The description of one checkpoint's model. */
public final class Model implements ModelDescription {

    /** A regular expression, for Python too, that matches the modules of towers under all their usual names. */
    public static final String TOWER_MODULES = UsualNames.TOWER_MODULES;

    private static final long[] ANY_MATRIX = {1, 1};

    private final JsonNode config;
    private final JsonNode language;
    private final Map<String, long[]> shapes;
    private final List<Family> families;
    private final boolean hasLayersOutsideTowers;
    private final boolean hasConv1dLayers;
    private final Optional<String> tokenEmbedding;
    private final Optional<String> storedHead;
    private final ExpertStacks stacks;

    /**
     * @param config the whole of config.json, or a missing node
     * @param shapes those of the values, by tensor
     */
    public Model(JsonNode config, Map<String, long[]> shapes) {
        this.config = config;
        this.shapes = shapes;
        language = config.path("text_config").isObject() ? config.get("text_config") : config;
        families = Families.of(List.of(
                config.path("model_type").asText(), language.path("model_type").asText()));
        List<String> modules = shapes.keySet().stream()
                .filter(name -> shape(name).length == 2 && name.endsWith(WEIGHT))
                .map(UsualNames::moduleOf)
                .filter(module -> UsualNames.tower(module).isEmpty())
                .toList();
        hasLayersOutsideTowers = modules.stream().anyMatch(UsualNames.IN_LAYER);
        hasConv1dLayers =
                type().isPresent() ? has(Trait.CONV1D_LAYERS) : modules.stream().anyMatch(this::isGpt2Attention);
        tokenEmbedding = modules.stream().filter(UsualNames.TOKEN_EMBEDDING).findFirst();
        storedHead = modules.stream()
                .filter(module -> UsualNames.HEAD.test(module) && hasRowForEachToken(module + WEIGHT))
                .findFirst();
        Map<String, long[]> stacked = new HashMap<>(shapes);
        stacked.keySet().removeIf(name -> shape(name).length != 3 || role(name) != Role.EXPERTS);
        stacks = new ExpertStacks(stacked, language.path("hidden_size").asLong(-1), has(Trait.EXPERTS_IN_OUT));
    }

    private boolean isGpt2Attention(String module) {
        long[] shape = shape(module + WEIGHT);
        return module.endsWith("c_attn") && shape[1] == 3 * shape[0];
    }

    private boolean hasRowForEachToken(String tensor) {
        return shape(tensor)[0]
                == tokenEmbedding.map(module -> shape(module + WEIGHT)[0]).orElse(vocabulary());
    }

    private long vocabulary() {
        return language.path("vocab_size").asLong(-1);
    }

    @Override
    public Optional<String> type() {
        return Optional.ofNullable(config.path("model_type").textValue());
    }

    public boolean has(Trait trait) {
        return families.stream().anyMatch(family -> family.traits().contains(trait));
    }

    /** Whether the checkpoint has a tensor of this name. */
    public boolean holds(String tensor) {
        return shapes.containsKey(tensor);
    }

    public boolean holdsNameEndingIn(String ending) {
        return shapes.keySet().stream().anyMatch(name -> name.endsWith(ending));
    }

    /** Whether the tensor is the matrix of one routed expert, stored by itself. */
    public boolean isOneExpert(String tensor) {
        return tensor.endsWith(WEIGHT) && UsualNames.ONE_EXPERT.test(moduleOf(tensor));
    }

    /** Whether the tensor is the table of the tokens, and not of positions or the like. */
    public boolean isTokenEmbedding(String tensor) {
        return role(tensor) == Role.EMBEDDING && UsualNames.TOKEN_EMBEDDING.test(moduleOf(tensor));
    }

    private long[] shape(String tensor) {
        return shapes.getOrDefault(tensor, ANY_MATRIX);
    }

    @Override
    public TensorDescription of(String tensor) {
        Role role = role(tensor);
        String module = moduleOf(tensor);
        return new TensorDescription(
                role,
                hasLayersOutsideTowers ? UsualNames.tower(module) : Optional.empty(),
                inputAxis(tensor, role),
                moduleOf(tensor),
                inLoader(moduleOf(tensor)),
                tiedTo(tensor),
                role == Role.LINEAR
                        ? UsualNames.fusedGroup(module).map(group -> group + " of " + shape(tensor)[1])
                        : Optional.empty(),
                split(tensor, role));
    }

    private Role role(String tensor) {
        String module = moduleOf(tensor);
        boolean isWeight = tensor.endsWith(WEIGHT);
        int rank = shape(tensor).length;
        if (!isWeight && UsualNames.BUFFER.test(module)) {
            return Role.BUFFER;
        }
        if (isWeight && UsualNames.NORM.test(module)) {
            return Role.NORM;
        }
        if (rank == 3 && UsualNames.EXPERTS.test(module) && !UsualNames.CONVOLUTION.test(module)) {
            return Role.EXPERTS;
        }
        if (isWeight && rank >= 2) {
            return roleOfWeight(tensor, module);
        }
        if (UsualNames.BARE_EMBEDDING.test(module)) {
            return Role.EMBEDDING;
        }
        boolean mayBeWeight =
                rank >= 2 && (!module.contains(".") || module.endsWith("weight") || UsualNames.EXPERTS.test(module));
        return type().isPresent() && !mayBeWeight ? Role.PARAMETER : Role.UNKNOWN;
    }

    private Role roleOfWeight(String tensor, String module) {
        long[] shape = shape(tensor);
        if (UsualNames.HEAD.test(module)
                || module.equals(
                        config.path("pretrained_cfg").path("classifier").textValue())) {
            return Role.HEAD;
        }
        if (shape.length > 2) {
            return isConvolution(tensor) ? Role.CONVOLUTION : Role.UNKNOWN;
        }
        if (UsualNames.ROUTER.test(module)) {
            return Role.ROUTER;
        }
        if (UsualNames.EMBEDDING.test(module)) {
            return Role.EMBEDDING;
        }
        if (shape[0] == vocabulary() && shape[0] != shape[1] && !UsualNames.IN_LAYER.test(module)) {
            return tokenEmbedding.isPresent() ? Role.HEAD : Role.EMBEDDING;
        }
        return Role.LINEAR;
    }

    /** Three axes might be a stack of matrices, unless a config or the name rules that out. */
    private boolean isConvolution(String tensor) {
        int rank = shape(tensor).length;
        return tensor.endsWith(WEIGHT)
                && (rank > 3 || (rank == 3 && (type().isPresent() || UsualNames.CONVOLUTION.test(tensor))));
    }

    private InputAxis inputAxis(String tensor, Role role) {
        if (role == Role.EXPERTS) {
            return stacks.inputAxis(tensor);
        }
        if (isConvolution(tensor)) {
            return InputAxis.ALL_BUT_FIRST;
        }
        return role == Role.LINEAR && hasConv1dLayers && UsualNames.CONV1D_LAYER.test(moduleOf(tensor))
                ? InputAxis.SECOND_LAST
                : InputAxis.LAST;
    }

    @Override
    public List<ExpertMatrix> expertsIn(String stack) {
        return isInterleaved(stack) ? List.of() : stacks.matrices(stack, inLoader(moduleOf(stack)));
    }

    /** gpt-oss, the one family whose experts have a bias, interleaves its gate and up projections. */
    private boolean isInterleaved(String tensor) {
        return holds(moduleOf(tensor) + "_bias");
    }

    /** Whether transformers calls some module otherwise than the files do. */
    public boolean isRenamedOnLoad() {
        return shapes.keySet().stream().map(UsualNames::moduleOf).anyMatch(name -> !name.equals(inLoader(name)));
    }

    private String inLoader(String module) {
        String name = module;
        for (Family family : families) {
            for (Family.Renaming renaming : family.renamings()) {
                name = renaming.from().matcher(name).replaceFirst(renaming.to());
            }
        }
        return name;
    }

    private Optional<String> tiedTo(String tensor) {
        JsonNode stated = config.has("tie_word_embeddings") ? config : language;
        // transformers leaves the setting out where it is true by default.
        boolean tied =
                storedHead.isEmpty() || stated.path("tie_word_embeddings").asBoolean(type().isPresent());
        if (tied && storedHead.equals(Optional.of(moduleOf(tensor)))) {
            return tokenEmbedding;
        }
        return tied && isTokenEmbedding(tensor) ? Optional.of(storedHead.orElseGet(this::usualHead)) : Optional.empty();
    }

    private String usualHead() {
        return families.stream()
                .flatMap(family -> family.tiedHead().stream())
                .findFirst()
                .orElse("lm_head");
    }

    private Split split(String tensor, Role role) {
        String module = moduleOf(tensor);
        int heads = language.path("num_key_value_heads").asInt(0);
        return switch (role) {
            case EMBEDDING, HEAD -> Split.of(Split.Side.OUTPUT);
            case LINEAR, EXPERTS, UNKNOWN ->
                new Split(
                        UsualNames.side(module),
                        UsualNames.GATE_AND_UP.test(module) && !isInterleaved(tensor) ? 2 : 1,
                        heads > 0 && UsualNames.KEY_OR_VALUE.test(module) ? heads : Integer.MAX_VALUE);
            case CONVOLUTION, ROUTER, NORM, BUFFER, PARAMETER -> Split.of(Split.Side.NONE);
        };
    }

    @Override
    public List<String> tiedLayers() {
        Set<String> layers = new TreeSet<>();
        if (storedHead.isEmpty()) {
            layers.add(usualHead());
        }
        // A tied head leaves its bias in the file: its own, or in BERT that of the module around it.
        for (String name : shapes.keySet()) {
            String module = name.replaceFirst("\\.bias$", "");
            if (!module.equals(name) && UsualNames.HEAD.test(moduleOf(module))) {
                layers.add(module);
                if (module.matches(".*(predictions|\\b(lm_)?head)") && !holds(module + WEIGHT)) {
                    layers.add(module + ".decoder");
                }
            }
        }
        return layers.stream().filter(module -> !holds(module + WEIGHT)).toList();
    }
}
