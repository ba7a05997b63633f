# krew/manifest adds the version, the homepage and each platform's archive.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: holdup
spec:
  shortDescription: Explain stuck pods, drains and lost nodes
  description: |
    Says why a pod is Pending, will not start or keeps dying, why a drain hangs
    on a disruption budget, and where the time went after a node was lost. It
    works the cause out by Kubernetes' own rules, and offers a fix. It only
    reads, and it also reads dumps and support bundles.
