/** Work on a whole model: analysis, plans, evaluation and calibration. */
module dev.fewbits.models {
    requires transitive dev.fewbits.sqnr;
    requires transitive dev.fewbits.checkpoints;
    requires ai.djl.tokenizers;
    requires com.fasterxml.jackson.databind;
    requires org.apache.commons.io;
    requires commons.math3;

    exports dev.fewbits.models;
    exports dev.fewbits.models.analysis;
}
