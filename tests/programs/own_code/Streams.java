package com.example.app;

import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.elsewhere.text.Words;

/** Nearly all the time is in the JDK and in a dependency, called by groupWords. */
public class Streams {
    static int groupWords(List<String> words) {
        return words.stream()
                .map(Words.SHOUT)
                .sorted()
                .collect(Collectors.groupingBy(Words.LENGTH, Collectors.toSet()))
                .size();
    }

    public static void main(String[] args) {
        List<String> words =
                IntStream.range(0, 20000)
                        .mapToObj(Integer::toHexString)
                        .collect(Collectors.toList());
        for (int i = 0; i < 120; i++) {
            groupWords(words);
        }
    }
}
