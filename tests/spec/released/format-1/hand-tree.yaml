# Comments, bare leaves, else, and a class named null without quotes.
treespec: 1
note: Thin files go to an underwriter.
classes: [decline, refer, 'null']
features:
    age: {type: number, missing_range: [-1, -1], note: In years}
    history: {type: category, values: [bad, good, none]}
    member: {type: category, values: [false, true]}
tree:
    18 <= age < 70:
        history is good: {predict: null}
        history is bad: {predict: decline, proba: [0.9, 0.1, 0]}
        else: {predict: refer, note: Ask for papers.}
    else:
        member is true: refer
        member is false: decline
