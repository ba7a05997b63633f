# Apply crds.yaml first: kubectl cannot create a CRD and an object of its kind in one go.
# To upgrade or delete, add -l app.kubernetes.io/name=holdup, which leaves the records and your spec alone.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- namespace.yaml
- crds.yaml
- rbac.yaml
- operator.yaml
- diagnosis.yaml
