import java.io.FileReader;
import java.util.Random;
import weka.classifiers.Evaluation;
import weka.classifiers.bayes.NaiveBayes;
import weka.classifiers.meta.FilteredClassifier;
import weka.core.Instances;
import weka.filters.supervised.attribute.Discretize;

/** Ten folds on each ARFF file, twice. Prints the seconds of the second, warm round. */
public class WekaStudy {
    public static void main(String[] files) throws Exception {
        long nanoseconds = 0;
        for (String file : files) {
            Instances data = new Instances(new FileReader(file));
            data.setClassIndex(data.numAttributes() - 1);
            for (int round = 0; round < 2; round++) {
                long start = System.nanoTime();
                FilteredClassifier classifier = new FilteredClassifier();
                classifier.setFilter(new Discretize());
                classifier.setClassifier(new NaiveBayes());
                new Evaluation(data).crossValidateModel(classifier, data, 10, new Random(round));
                nanoseconds += round * (System.nanoTime() - start);
            }
        }
        System.out.println(nanoseconds / 1e9);
    }
}
